from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from annotations.activity.models import Action
from annotations.projects.access import get_project_or_404
from annotations.projects.models import Role
from annotations.web.rendering import render_project_page

PAGE_SIZE = 100


def list_events(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_project_or_404(request, pk, Role.ENGINEER)
    events = project.events.select_related("user")
    if (action := request.GET.get("action")) in Action.values:
        events = events.filter(action=action)
    page = Paginator(events, PAGE_SIZE).get_page(request.GET.get("page"))
    return render_project_page(request, project, "activity/list.html", page=page, actions=Action.choices)
