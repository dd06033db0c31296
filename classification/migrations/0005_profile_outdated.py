from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("classification", "0004_desk_to_abuse")]

    operations = [migrations.AddField("profile", "outdated", models.TextField(db_default=""))]
