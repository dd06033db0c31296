from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("abuse", "0008_merge_incidents")]

    operations = [
        migrations.RemoveField(model_name="case", name="firing"),
        migrations.RemoveField(model_name="case", name="url_in_evidence"),
        migrations.RemoveField(model_name="evidence", name="reasons"),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)), fields=("domain",), name="one_current_case"
            ),
        ),
    ]
