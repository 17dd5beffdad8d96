use super::*;

fn evaluate(source: &str, form: Form) -> Result<String, String> {
    let context = from_json(r#"{"a": {"n": 2, "id": "x/../y?z", "list": [3, 1]}, "tag": "<b>"}"#)?;
    let value = Template::compile(source, form)?.evaluate(&context, &mut Budget::for_step())?;
    value
        .as_str()
        .map_or_else(|| to_json(&value), |text| Ok(text.into()))
}

#[test]
fn the_checks_change_no_result() {
    let context = from_json(r#"{"n": 3, "rows": [{"v": 2}, {"v": 1}, {"v": 5}]}"#).unwrap();
    let source = "{% for r in rows if r.v > 1 %}{{ r.v * n * 2 }}{{ ',' if not loop.last }}\
        {% else %}none{% endfor %} {{ 1 < n < 4 and n / 2 * 4 or 0 }} {{ 'ab' * 2 }} {{ -n * 2 ** 2 }} \
        {{ rows | selectattr('v', 'in', [1, 2]) | map(attribute='v') | sort | join('+') }} \
        {% set l = [n] + [1] %}{{ l[::-1] | first }} {{ '%03d' | format(n) }}";
    let plain = minijinja::Environment::new().render_str(source, context.clone());
    let template = Template::compile(source, Form::Text).unwrap();
    let guarded = template
        .evaluate(&context, &mut Budget::for_step())
        .unwrap();
    assert_eq!(guarded.as_str().unwrap(), plain.unwrap());
}

#[test]
fn what_is_put_into_a_url_or_a_page_stays_text() {
    let url = evaluate(
        "{{ 'https://a.example/v1' }}/{{ a.id }}?q={{ tag | urlencode }}",
        Form::Url,
    );
    assert_eq!(
        url.unwrap(),
        "https://a.example/v1/x%2F..%2Fy%3Fz?q=%3Cb%3E"
    );
    assert!(evaluate("https://a.example/{{ '..' }}/", Form::Url).is_err());
    let page = evaluate("{{ tag }}{{ tag | safe }}", Form::Html);
    assert_eq!(page.unwrap(), "&lt;b&gt;<b>");
    let text = evaluate("{{ a.list }} {{ true }} {{ none }}\n", Form::Text);
    assert_eq!(text.unwrap(), "[3,1] true null\n");
}

#[test]
fn an_undefined_name_is_an_error_wherever_it_is_used() {
    for source in [
        "a.m",
        "a.m == 1",
        "a.m > 1",
        "not a.m",
        "[a.m]",
        "a.m ~ 'x'",
        "a.m | upper",
        "1 if a.m else 2",
    ] {
        let error = evaluate(source, Form::Expression).unwrap_err();
        assert!(error.contains("undefined value"), "{source}: {error}");
    }
    assert_eq!(
        evaluate("x {{ a.m.k }}", Form::Text).unwrap_err(),
        "undefined value a.m"
    );
    assert_eq!(evaluate("a.m | default(7)", Form::Expression).unwrap(), "7");
}

#[test]
fn reads_stop_where_a_name_is_no_longer_sure() {
    let source = "{{ a.b['c d'][0].e }} {{ (f or g).h }} {% for i in j %}{{ i.k }}{{ loop.index }}{% endfor %}";
    let reads = Template::compile(source, Form::Text).unwrap().reads;
    let reads: Vec<_> = reads.iter().map(|path| path.join(".")).collect();
    assert_eq!(reads, ["a.b.c d", "f", "g", "j"]);
}
