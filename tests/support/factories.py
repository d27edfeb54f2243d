"""Model factories. They create rows only: use `import_dataset` where a test needs a photo's files."""

from datetime import UTC

import factory
from factory.django import DjangoModelFactory

from annotations.accounts.models import User
from annotations.jobs.models import Job
from annotations.labelling.models import Annotation, WorkItem
from annotations.learning.models import ModelVersion
from annotations.photos.models import Photo
from annotations.projects.models import Invitation, Membership, Project, Role
from annotations.reports.models import Quantity
from annotations.schemes import STEEL_CORROSION


class UserFactory(DjangoModelFactory):
    class Meta:
        model = User

    username = factory.Sequence(lambda index: f"user{index}")


class ProjectFactory(DjangoModelFactory):
    """A project with no model versions."""

    class Meta:
        model = Project

    name = factory.Sequence(lambda index: f"Project {index}")
    scheme_data = factory.LazyFunction(STEEL_CORROSION.to_json)
    prefill_family = "segmenter"


class MembershipFactory(DjangoModelFactory):
    class Meta:
        model = Membership

    project = factory.SubFactory(ProjectFactory)
    user = factory.SubFactory(UserFactory)
    role = Role.ANNOTATOR


class InvitationFactory(DjangoModelFactory):
    class Meta:
        model = Invitation

    project = factory.SubFactory(ProjectFactory)
    role = Role.ANNOTATOR
    token_digest = factory.Sequence(str)
    expires_at = factory.Faker("future_datetime", tzinfo=UTC)


class PhotoFactory(DjangoModelFactory):
    """A photo with its work item."""

    class Meta:
        model = Photo
        skip_postgeneration_save = True

    project = factory.SubFactory(ProjectFactory)
    sha256 = factory.Sequence(lambda index: f"{index:064x}")
    perceptual_hash = factory.Sequence(lambda index: (index + 1) * 0x9E3779B97F4A7C15 % 2**63)
    name = factory.Sequence(lambda index: f"{index}.jpg")
    width = 640
    height = 480
    split = "train"

    @factory.post_generation
    def create_work_item(photo, create, extracted):
        WorkItem.objects.create(photo=photo, project=photo.project)


class QuantityFactory(DjangoModelFactory):
    class Meta:
        model = Quantity

    project = factory.SubFactory(ProjectFactory)
    structure = "B1"
    inspection = "2024-05-12"
    element = "107"
    unit = "ft"
    total = cs1 = 100
    cs2 = cs3 = cs4 = 0
    entered_by = factory.SubFactory(UserFactory)


class AnnotationFactory(DjangoModelFactory):
    class Meta:
        model = Annotation

    photo = factory.SubFactory(PhotoFactory)
    idempotency_key = factory.Sequence(str)


class ModelVersionFactory(DjangoModelFactory):
    class Meta:
        model = ModelVersion

    project = factory.SubFactory(ProjectFactory)
    family = "unet"
    number = factory.Sequence(lambda index: index + 1)
    settings = factory.Dict({})
    weights_sha256 = factory.Sequence(lambda index: f"{index:064x}")


class JobFactory(DjangoModelFactory):
    class Meta:
        model = Job

    project = factory.SubFactory(ProjectFactory)
    kind = "export"
    deduplication_key = factory.Sequence(lambda index: f"job:{index}")
