"""The buttons that lead from a case to a whole-site crawl, and back."""

from django.http import HttpRequest
from django.utils.html import format_html_join

from abuse.admin import desk
from abuse.models import Case
from schedules.admin.crawls import crawl_buttons, start_button
from schedules.models import Crawl


@desk.case_buttons.add(40)
def crawl_button(request: HttpRequest, case: Case) -> str:
    return start_button(request, case.domain_id)


@crawl_buttons.add()
def case_links(request: HttpRequest, crawl: Crawl) -> str:
    if not request.user.has_perm(desk.VIEW):
        return ""
    cases = Case.objects.current().unexpired().filter(domain=crawl.domain)
    links = ((desk.case_url(case.pk), case.get_problem_display()) for case in cases)
    return format_html_join(" ", '<a class="button" href="{}">Case: {}</a>', links)
