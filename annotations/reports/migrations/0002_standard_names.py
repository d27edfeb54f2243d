import django.db.models.expressions
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0004_standard_names"),
        ("reports", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="quantity",
            name="one_quantity_an_element",
        ),
        migrations.RemoveConstraint(
            model_name="quantity",
            name="condition_states_add_up",
        ),
        migrations.AddConstraint(
            model_name="quantity",
            constraint=models.UniqueConstraint(
                fields=("project", "structure", "inspection", "element"), name="unique_quantity_inspection_element"
            ),
        ),
        migrations.AddConstraint(
            model_name="quantity",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "total",
                        django.db.models.expressions.CombinedExpression(
                            django.db.models.expressions.CombinedExpression(
                                django.db.models.expressions.CombinedExpression(models.F("cs1"), "+", models.F("cs2")),
                                "+",
                                models.F("cs3"),
                            ),
                            "+",
                            models.F("cs4"),
                        ),
                    )
                ),
                name="quantity_total_is_sum_of_states",
            ),
        ),
    ]
