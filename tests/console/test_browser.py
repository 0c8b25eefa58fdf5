"""The console in Chromium, as an operator uses it."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.support import ESTATE, client_with, fill, turning

MARKUP = """<img src=x onerror="document.title='hit'">&amp;'"""


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def confirm(page, name, scope=None, **fields):
    button(scope or page, name).click()
    dialog = page.locator("dialog[open]").last
    for label, value in fields.items():
        dialog.get_by_label(label).fill(value)
    button(dialog, name).click()


def test_a_schedule_is_created_in_the_form_and_run_now_and_its_work_item_followed_to_the_end(system, visit):
    system.apply("""
    workflows:
      Report:
        triggers: [{event: {type: Scheduler.Event}}]
        steps:
          - {id: approval, do: wait_for_event, with: {type: Approved}, next: [{to: send}]}
          - {id: detour, do: log, with: {message: never}}
          - {id: send, do: log, with: {message: "${{ steps.approval.note }}"}}
    """)
    page = visit(system)
    with turning(system):
        page.get_by_role("link", name="New schedule").click()
        expect(page.locator("#english")).to_have_text("Every hour (UTC), from 2027-01-04")
        page.get_by_label("Name", exact=True).fill(MARKUP)
        page.get_by_label("Monthly").check()
        page.get_by_role("radio", name="A day of the week").check()
        page.get_by_role("combobox", name="The", exact=True).select_option("last")
        page.get_by_role("combobox", name="Day of the week").select_option("friday")
        page.get_by_label("At", exact=True).fill("22:00")
        expect(page.locator("#english")).to_contain_text("The last Friday of every month at 22:00")
        expect(page.locator("#times li")).to_have_count(10)
        expect(page.locator("#times li").first).to_contain_text(re.compile("29 Jan 2027.*22:00"))
        button(page, "Save").click()

        expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
        page.get_by_role("link", name="Run now").click()
        button(page.get_by_role("dialog"), "Run now").click()
        expect(page.locator("#toast")).to_have_text(f"Raised Recurring for {MARKUP}.")
        page.get_by_role("link", name="Report").click()
        expect(page.locator(".notice")).to_contain_text("Approved")
        expect(page.locator("[data-step=approval]")).to_have_class("node waiting")

        page.locator("summary", has_text="approval").click()
        system.client.publish("Approved", {"note": MARKUP}, source="/tests")
        expect(page.locator(".heading .badge")).to_have_text("Completed")
    expect(page.locator(".node")).to_have_class(["node completed", "node unreached", "node completed"])
    expect(page.locator(".edge.taken")).to_have_count(3)
    expect(page.locator("details[open]")).to_contain_text("<img src=x")
    expect(page.locator("main img")).to_have_count(0)


RULES = {
    "once": {"once": "2027-07-08 22:00", "description": "Two\nlines"},
    "hourly": {"every": "90m", "starts": "2027-01-01 06:00", "ends": "2027-12-31", "offset": "-5m", "enabled": False},
    "daily": {"daily": {"every": 2}, "starts": "2027-01-01", "at": {"from": "10:00", "to": "14:00", "every": "1h"}},
    "weekly": {"weekly": {"every": 2, "days": "weekday", "week_starts": "sun"}, "starts": "2027-01-01"},
    "date": {"monthly": {"day": 31, "short_months": "skip"}, "except_at": ["2027-03-31", "2027-05-31 00:00"]},
    "business": {"monthly": {"business_day": -1, "except": "Holidays"}, "always_active": True, "on_missed": "skip"},
    "yearly": {"yearly": {"month": "sep", "the": "second_last", "day": "weekday"}, "grace": "5m", "catch_up_limit": 3},
    "cron": {"cron": "30 2 * * 1-5", "not_during": {"timetable": "Holidays", "range": "Epiphany"}},
    "rrule": {"rrule": "FREQ=MONTHLY;BYDAY=2TU", "starts": "2027-01-01 10:00", "only_during": "Maintenance Periods"},
    "twice": {"daily": {}, "at": "9am, 5pm", "not_during": "Holidays", "if_blocked": "next_day"},
    "ranges": {"time_ranges": {"of": "Maintenance Periods", "events": "end"}, "time_zone": "Asia/Tokyo"},
}  # fmt: skip


def test_the_form_loses_nothing_of_what_it_opens(embedded, visit):
    embedded.apply(ESTATE)
    embedded.call(embedded.client.apply, {"time_zone": "Europe/Berlin", "schedules": RULES})
    page = visit(embedded)
    addresses = [f"/schedules/edit?name={name}" for name in RULES]
    addresses += ["/timetables/range?timetable=Freezes&name=Release+Freeze", "/timetables/edit?name=Holidays"]
    for address in addresses:
        page.goto(address)
        button(page, "Save").click()
        expect(page.locator("#toast"), address).to_have_text("Nothing changed.")


def test_a_timetable_is_made_and_a_stale_edit_of_its_range_is_refused(embedded, visit):
    page = visit(embedded)
    with turning(embedded):
        page.goto("/timetables/edit")
        page.get_by_label("Name").fill("Patch & Go")
        button(page, "Save").click()
        page.get_by_role("link", name="New time range").click()
        page.get_by_label("Name").fill("web.example")
        page.get_by_role("textbox", name="Lasts").fill("soon")
        expect(page.locator("#english.problem")).to_contain_text("duration")
        page.get_by_role("textbox", name="Lasts").fill("2h")
        button(page, "Save").click()
        expect(page.get_by_role("row", name="web.example")).to_contain_text("Every Saturday at 22:00 (UTC), for 2h")

        page.get_by_role("row", name="web.example").get_by_role("link", name="Edit").click()
        page.get_by_role("textbox", name="Lasts").fill("3h")
        theirs = {"timetables": {"Patch & Go": {"ranges": {"web.example": {"daily": {}, "duration": "1h"}}}}}
        assert embedded.client.apply(theirs)["changes"][0]["overwrites_console_edit"]
        button(page, "Save").click()
        expect(page.get_by_role("alert").first).to_contain_text("was changed after you opened it")


@pytest.fixture
def estate(embedded):
    fill(embedded)
    with turning(embedded):
        yield embedded


def test_the_calendar_explains_skips_extends_and_closes(estate, visit):
    page = visit(estate, timezone_id="Europe/Berlin")
    expect(page.locator("#zone")).to_have_text("Europe/Berlin")
    page.get_by_role("link", name="Calendar").first.click()
    page.get_by_role("link", name="Morning Report, Wed 6 Jan, 08:00").click()
    expect(page.get_by_role("dialog")).to_contain_text("Blocked by Holidays: Epiphany")
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Databases, Sun 10 Jan, 20:00: planned").click()
    confirm(page, "Skip", Reason="No change this week")
    expect(page.get_by_role("link", name="Databases, Sun 10 Jan, 20:00: skipped")).to_be_visible()

    page.get_by_role("link", name="Web Farm, Thu 7 Jan, 11:00: open").click()
    confirm(page, "Extend")
    expect(page.locator("#toast")).to_contain_text(re.compile("now ends at .*18:00"))
    page.goto("/")
    confirm(page, "Close", page.locator(".row", has_text="Ends in 6h"))
    expect(page.get_by_text("web-01")).to_have_count(0)
    expect(page.get_by_text("exch-01")).to_be_visible()


def test_a_workflow_is_edited_as_yaml_and_an_earlier_revision_promoted(estate, visit):
    page = visit(estate)
    page.goto("/workflows/show?name=Back+Up")
    page.get_by_role("link", name="Edit as YAML").click()
    editor = page.get_by_label("YAML")
    text = editor.input_value()
    editor.fill(text.replace("do: log", "do: lag"))
    line = text.splitlines().index("      do: log") + 1
    expect(page.locator("#findings")).to_contain_text(f"Line {line}: there is no activity 'lag'")
    expect(page.locator("#gutter .faulty")).to_have_text(str(line))
    editor.fill(text.replace("12m", "15m"))
    button(page, "Apply").click()
    expect(page.locator(".difference .added")).to_contain_text("for: 15m")

    page.get_by_role("link", name="Revision 1").click()
    confirm(page, "Promote revision 1")
    expect(page.locator(".heading .badge")).to_have_text("Revision 1 in production")
    confirm(page, "Retire")
    expect(page.locator(".heading .badge")).to_have_text("Not in production")

    page.goto("/schedules/show?name=Disk+Check")
    confirm(page, "Disable")
    confirm(page, "Enable")
    expect(page.locator(".heading .badge")).to_have_text("Active")
    confirm(page, "Delete")
    expect(page).to_have_url(re.compile("/schedules$"))
    expect(page.get_by_role("link", name="Disk Check")).to_have_count(0)


def test_a_work_item_is_cancelled_and_retried_by_keyboard_alone(estate, visit):
    page = visit(estate)

    def press_on(text):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent.trim()") == text:
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reaches {text}")

    for text in ("Work items", "Waiting", estate.items(state="waiting")[0]["id"][:8]):
        with page.expect_navigation():
            press_on(text)
    for action, state in (("Cancel work item", "Cancelled"), ("Retry", "Waiting")):
        press_on(action)
        press_on(action)
        expect(page.locator(".heading .badge")).to_have_text(state)


def test_a_reader_is_offered_no_changes_and_leaves_when_the_token_is_revoked(estate, visit):
    admin, reader = visit(estate), visit(estate, client_with(estate, "read"))
    expect(reader.get_by_text("exch-01")).to_be_visible()
    expect(reader.locator("main button")).to_have_count(0)

    admin.goto("/tokens")
    confirm(admin, "Revoke")
    expect(reader.get_by_role("heading", level=1)).to_have_text("Sign in to Tidebell")

    confirm(admin, "New token", Name="second")
    expect(admin.locator("#secret code")).to_contain_text("tb_")
    reader.get_by_label("Token").fill(admin.locator("#secret code").inner_text())
    reader.keyboard.press("Enter")
    button(reader, "Sign out second").click()
    expect(reader.get_by_role("heading", level=1)).to_have_text("Sign in to Tidebell")
