from rest_framework.routers import SimpleRouter

from annotations.api.viewsets import (
    activity,
    jobs,
    labelling,
    learning,
    photos,
    projects,
    queues,
    reports,
    review,
    transfers,
)

app_name = "api"

router = SimpleRouter(use_regex_path=False)
router.register("projects", projects.ProjectViewSet, "project")
router.register("projects", reports.ReportViewSet, "report")
router.register("projects/<int:pk>/photos", photos.ProjectPhotoViewSet, "project-photo")
router.register("photos", photos.PhotoViewSet, "photo")
router.register("bulk-operations", photos.BulkOperationViewSet, "bulk-operation")
router.register("projects/<int:pk>/activity", activity.EventViewSet, "event")

router.register("projects/<int:pk>/jobs", jobs.ProjectJobViewSet, "project-job")
router.register("jobs", jobs.JobViewSet, "job")

router.register("projects", queues.QueueViewSet, "queue")
router.register("photos", labelling.PhotoLabelingViewSet, "labeling")
router.register("annotations", review.AnnotationViewSet, "annotation")
router.register("projects/<int:pk>/label-audits", review.LabelAuditViewSet, "label-audit")
router.register("projects/<int:pk>/suspects", review.LabelIssueViewSet, "label-issue")
router.register("projects/<int:pk>", learning.ProjectModelViewSet, "project-model")
router.register("projects/<int:pk>/versions", learning.ProjectVersionViewSet, "project-version")
router.register("versions", learning.VersionViewSet, "version")

router.register("projects/<int:pk>/imports", transfers.ProjectImportViewSet, "project-import")
router.register("projects/<int:pk>/uploads", transfers.ProjectUploadViewSet, "project-upload")
router.register("projects/<int:pk>/exports", transfers.ProjectExportViewSet, "project-export")
router.register("projects/<int:pk>/splits", transfers.ProjectSplitViewSet, "project-split")
router.register("imports", transfers.ImportViewSet, "import")
router.register("uploads", transfers.UploadViewSet, "upload")

urlpatterns = [
    *router.urls,
]
