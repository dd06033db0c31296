from django.urls import include, path

from reports.views import statistics

urlpatterns = [
    path("registrar/", include("reports.registrars.urls")),
    path("statistics/", statistics.page, name="statistics"),
    path("statistics.csv", statistics.as_csv, name="statistics_csv"),
    path("statistics.json", statistics.as_json, name="statistics_json"),
]
