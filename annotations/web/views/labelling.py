from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import ensure_csrf_cookie

from annotations.accounts.services import get_request_user
from annotations.labelling.queue import get_queue_head
from annotations.photos.models import Photo
from annotations.projects.access import get_authorized_object_or_404, get_project_or_404, get_role, is_sole_contributor
from annotations.projects.models import Project, Role
from annotations.web.rendering import render_project_page

QUEUE_PAGE_SIZE = 60


def render_editor(request: HttpRequest, project: Project, mode: str, photo: Photo | None = None) -> HttpResponse:
    """Render the region editor or the tag grid. `config` is the frontend's `EditorConfig`."""
    user = get_request_user(request)
    role = get_role(project, user)
    scheme = project.scheme
    config = {
        "project": project.pk,
        "scheme": {
            "labels": [{"name": label.name, "color": label.color} for label in scheme.labels],
            "subject": scheme.subject,
        },
        "mode": mode,
        "photo": photo.pk if photo else None,
        "canEdit": role >= Role.ANNOTATOR,
        "canReview": role >= Role.ENGINEER,
        "isSoleContributor": is_sole_contributor(project, user),
    }
    template = "labelling/editor.html" if scheme.has_regions else "labelling/tagging.html"
    return render_project_page(request, project, template, config=config)


@ensure_csrf_cookie
def annotate_queue(request: HttpRequest, pk: int) -> HttpResponse:
    return render_editor(request, get_project_or_404(request, pk, Role.ANNOTATOR), "annotate")


@ensure_csrf_cookie
def open_photo(request: HttpRequest, pk: int) -> HttpResponse:
    photo = get_authorized_object_or_404(request, Photo, pk)
    return render_editor(request, photo.project, "single", photo)


def show_queue(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk)
    return render_project_page(request, project, "labelling/queue.html", items=get_queue_head(project, QUEUE_PAGE_SIZE))
