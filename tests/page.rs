//! The HTML report, in headless Chromium. `CHROMIUM` names the browser if it is not [`BROWSER`].

use serde_json::{Value, json};

use crate::support::{FAILS, PASSES, Project};

const BROWSER: &str = if cfg!(target_os = "macos") {
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
} else {
    "chromium"
};

/// Opens the latest run's report, runs the body of an async function in it, and returns its result.
fn browse(project: &Project, script: &str) -> Value {
    project.trawl("report -o page.html", 0).prints(&["page.html"]);
    browse_page(project, 800, script)
}

/// The same for `page.html` as it is. A frame gives it its width, since a browser's window has a least one.
fn browse_page(project: &Project, width: u32, script: &str) -> Value {
    let driver = format!(
        "<script>const $ = (q) => document.querySelector(q), all = (q) => [...document.querySelectorAll(q)];
        (async () => {{ {script} }})().catch(String).then((result) => {{
            parent.postMessage(encodeURIComponent(JSON.stringify(result)), '*');
        }});</script>"
    );
    project.write("framed.html", &(project.read("page.html") + &driver));
    let listener = "onmessage = ({ data }) => document.body.textContent = 'RESULT' + data + 'RESULT'";
    let frame = format!("<iframe src=framed.html width={width} height=500></iframe>");
    project.write("driven.html", &format!("<body><script>{listener}</script>{frame}"));
    let profile = format!("--user-data-dir={}", project.path("browser").display());
    let mut arguments =
        vec!["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"];
    arguments.extend(["--disable-background-networking", "--disable-component-update", &profile]);
    arguments.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    arguments.extend(["--virtual-time-budget=20000", "--dump-dom", "driven.html"]);
    let browser = std::env::var("CHROMIUM").unwrap_or(BROWSER.into());
    let output = project
        .command(browser, &arguments)
        .output()
        .expect("Chromium is installed; run scripts/setup --tests");
    let page = String::from_utf8(output.stdout).unwrap();
    let result =
        page.split("RESULT").nth(1).unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    serde_json::from_slice(&percent_encoding::percent_decode_str(result).collect::<Vec<_>>()).unwrap()
}

#[test]
fn a_trace_folds_filters_and_leads_to_its_source() {
    let project = Project::counting(FAILS);
    project.trawl("check Count", 12);
    let script = "
        const shown = () => all('.step[open] .variable').map((row) => row.textContent);
        const result = { headline: $('h1').textContent, changed: all('.changed').map((row) => row.textContent) };
        $('#filter').value = 'y';
        $('#filter').dispatchEvent(new Event('input'));
        result.filtered = shown();
        $('#state-1 summary').click();
        result.one_folded = shown().length;
        $('#fold').click();
        result.folded = shown().length;
        $('#state-2 a').click();
        result.source = all('details[open] .marked').map((line) => line.textContent.slice(0, 7));
        all('.node')[0].dispatchEvent(new Event('click', { bubbles: true }));
        return { ...result, node: $('#node').textContent, nodes: all('.node').length };";
    let expected = json!({
        "headline": "Invariant Small is violated.",
        "changed": ["x = 1", "x = 2"],
        "filtered": ["y = 0", "y = 0", "y = 0"],
        "one_folded": 2,
        "folded": 0,
        "source": ["IncX(d)"],
        "node": "State 1\n/\\ x = 0\n/\\ y = 0",
        "nodes": 16,
    });
    assert_eq!(browse(&project, script), expected);
}

#[test]
fn a_specs_strings_stay_text() {
    let (project, text) = (Project::new(), r#""</script><!-- <img src=x> \" ' \\ &amp;""#);
    let body = format!("VARIABLE s\nInit == s = {text}\nNext == s' = \"end\"\nGoes == s # \"end\"");
    project.write("Text.tla", &format!("---- MODULE Text ----\n{body}\n====\n"));
    project.write("Text.cfg", "INIT Init NEXT Next INVARIANT Goes");
    project.trawl("check Text --profile", 12);
    let found = browse(
        &project,
        "return [$('.variable').textContent, $('#source-1-3, #source-0-3').textContent, all('img').length]",
    );
    assert_eq!(found, json!([format!("s = {text}"), format!("Init == s = {text}"), 0]));
}

#[test]
fn a_long_trace_opens_and_only_a_part_is_built() {
    let project = Project::counting(PASSES);
    project.trawl(
        "check Count --override 'Limit <- 200000' --constraint 'y = 0' --invariant 'x < 99999' --json",
        12,
    );
    let script = "
        $('#go').value = 100000;
        $('#go').dispatchEvent(new Event('change'));
        const [last, list] = [$('#state-100000'), $('#steps')].map((part) => part.getBoundingClientRect());
        return [$('#state-100000 .changed').textContent, last.top < list.bottom, all('.step').length < 1000];";
    assert_eq!(browse(&project, script), json!(["x = 99999", true, true]));
}

#[test]
fn an_unfinished_run_and_an_export_have_reports() {
    let project = Project::counting(PASSES);
    project.trawl("check Count --override 'Limit <- 2000000000' --max-time 100ms", 3);
    project.trawl("report", 0).prints(&["Count.report.html"]);
    assert!(project.read("Count.report.html").contains("Stopped; the search is not complete."));
    project.trawl("check Count", 0);
    project.trawl("export .trawl/Count -o result", 0);
    project.trawl("report result", 0);
    assert!(project.read("Count.report.html").contains("No error found."));
}

#[test]
fn reasons_settings_and_groups_fit_a_wide_and_a_narrow_window() {
    let project = Project::counting(FAILS);
    let far = format!("Far == \\A d \\in {{1}} : x + d < 4 \\/ \"<img src=x>{}\" = \"\"", "w".repeat(90));
    let run = project.run(&["check", "Count", "--continue", "--const", "Limit=4", "--invariant", &far]);
    assert_eq!(run.status, Some(12), "{run}");
    project.trawl("report --eval 'ten == 10 * x' -o page.html", 0);
    let script = "
        const texts = (q) => all(q).map((each) => each.textContent.trim().replace(/\\s+/g, ' '));
        const result = { groups: texts('.why h2'), marked: texts('.why mark')[0], before: $('#length').textContent };
        all('.why')[1].querySelector('.value a').click();
        return {
            ...result,
            after: $('#length').textContent,
            witness: texts('.value code').includes('d = 1'),
            last: texts('#state-4 .variable').pop(),
            is_marked: $('#state-4 .mark') !== null,
            settings: texts('#settings code').filter((text) => text.startsWith('Limit')),
            violated: all('#checked .bad').length,
            images: all('img').length,
            fits: document.documentElement.scrollWidth <= document.documentElement.clientWidth,
            is_side_by_side: $('#checked').offsetTop === $('#settings').offsetTop,
        };";
    for width in [1300, 360] {
        let expected = json!({
            "groups": ["Invariant Small is violated.", "Invariant Far is violated."],
            "marked": "x < 2",
            "before": "Trace of 3 states",
            "after": "Trace of 4 states",
            "witness": true,
            "last": "ten = 30",
            "is_marked": true,
            "settings": ["Limit = 4"],
            "violated": 2,
            "images": 0,
            "fits": true,
            "is_side_by_side": width > 1000,
        });
        assert_eq!(browse_page(&project, width, script), expected);
    }
}

#[test]
fn a_sweep_has_a_page() {
    let project = Project::counting(FAILS);
    project.trawl("check Count --sweep Limit=1..2 --html page.html", 12);
    let script = "const { scrollWidth, clientWidth } = document.documentElement;
        return [$('h1').textContent, $('td.bad').textContent, $('[open] pre').textContent.split('\\n')[0], scrollWidth <= clientWidth]";
    let expected = json!(["1 of 2 models passed.", "invariant Small", "Invariant Small is violated.", true]);
    assert_eq!(browse_page(&project, 360, script), expected);
}
