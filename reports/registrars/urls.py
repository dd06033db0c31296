from django.urls import path

from reports.registrars import account, views
from reports.registrars.pages import for_registrars

_CSV = {"as_csv": True}

app_name = "registrar"
urlpatterns = [
    path("", for_registrars(views.show_scorecard), name="scorecard"),
    path("faults/", for_registrars(views.list_faults), name="faults"),
    path("faults.csv", for_registrars(views.list_faults), _CSV, name="faults_csv"),
    path("domains/", for_registrars(views.list_domains), name="domains"),
    path("domains.csv", for_registrars(views.list_domains), _CSV, name="domains_csv"),
    path("domains/<str:name>/", for_registrars(views.show_domain), name="domain"),
    path("cases/", for_registrars(views.list_cases), name="cases"),
    path("cases.csv", for_registrars(views.list_cases), _CSV, name="cases_csv"),
    path("tokens/", for_registrars(account.manage_tokens), name="tokens"),
    path("tokens/<int:pk>/revoke/", for_registrars(account.revoke_token), name="revoke_token"),
    path("password/", for_registrars(account.change_password), name="password"),
]
