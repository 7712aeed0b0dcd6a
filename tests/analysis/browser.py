"""Opens the HTML report in headless Chromium."""
import html
import json
import re

HOSTILE = '</script><img src=x onerror="document.title=1"><!--@DATA@'

# Runs after the page's own script, and leaves the value of an expression where the dump shows it.
PROBE = """<script>
const all = selector => [...document.querySelectorAll(selector)];
const texts = selector => all(selector).map(node => node.textContent);
const names = () => texts("#kernels tbody td:first-child");
const sortBy = path => (all(`#kernels th[data-path="${path}"] button`)[0].click(), names());
document.body.setAttribute("data-answer", JSON.stringify(%s));
</script>"""


def browse(machine, expression):
    page = machine.work / "page.html"
    machine.clshim("report", "trace", "--html", page)
    probed = machine.work / "probed.html"
    probed.write_text(page.read_text() + PROBE % expression)
    done = machine.alone("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--enable-logging=stderr",
                         "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
                         "--window-size=1300,900", "--dump-dom", probed.as_uri())
    # Exceptions, malformed attributes and anything that the page tried to load all end up here.
    assert ":CONSOLE" not in done.stderr, done.stderr
    return json.loads(html.unescape(re.search('<body data-answer="(.*?)"', done.stdout)[1]))
