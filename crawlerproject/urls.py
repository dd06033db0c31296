from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from abuse.views.report_form import report_form
from crawlerproject import monitoring
from crawlerproject.api import api
from schedules.views.about import about

admin.autodiscover()

handler400 = "crawlerproject.bad_requests.bad_request"

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("accounts/", include("core.signin.urls")),
    path("api/v1/", api.urls),
    path("about/", about, name="about"),
    path("report/", report_form, name="report_form"),
    path("healthz", monitoring.healthz),
    path("readyz", monitoring.readyz),
    path("metrics", monitoring.metrics),
    path("", include("reports.urls")),
]
