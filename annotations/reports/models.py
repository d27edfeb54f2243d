from django.conf import settings
from django.db import models

from annotations.projects.models import Project

MAX_QUANTITY = 10**8


class Unit(models.TextChoices):
    FEET = "ft", "ft"
    EACH = "each", "each"
    SQUARE_FEET = "sq ft", "sq ft"


class Quantity(models.Model):
    """How much of an element is in each condition state. An engineer enters it; pixel areas cannot measure it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="quantities")
    structure = models.CharField(max_length=200)
    inspection = models.DateField()
    element = models.CharField(max_length=200)
    unit = models.CharField(max_length=5, choices=Unit)
    total = models.PositiveIntegerField()
    cs1 = models.PositiveIntegerField("CS1")
    cs2 = models.PositiveIntegerField("CS2")
    cs3 = models.PositiveIntegerField("CS3")
    cs4 = models.PositiveIntegerField("CS4")
    entered_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    entered_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["structure", "inspection", "element"]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "structure", "inspection", "element"], name="unique_quantity_inspection_element"
            ),
            models.CheckConstraint(
                condition=models.Q(total=models.F("cs1") + models.F("cs2") + models.F("cs3") + models.F("cs4")),
                name="quantity_total_is_sum_of_states",
            ),
        ]
