from django.contrib import admin


class AdminSite(admin.AdminSite):
    site_header = site_title = "zonewatch"
    index_title = "Overview"
    site_url = None
