use proptest::prelude::*;
use pulldown_cmark::Options;

use super::*;

const HOSTILE: &str = concat!(
    r"(<img src=x>|<!-- nightcrew:review -->|</details>|!\[a\]\(b\)|\[a\]: b|@ann|&#64;|#12|/merge|http://a|",
    r"```|~~~|suggestion|mermaid|---|===|\n|\n\n|\r|    |- |1\. |[`\\|>#*_:$ \ta-]){0,24}",
);

/// Fails if a forge would make anything but text, code, lists or emphasis of `markdown`, or if it leaves
/// something open that swallows what follows.
fn assert_inert(markdown: &str) {
    assert!(!markdown.contains("<!-- nightcrew") && !markdown.contains('\r'), "{markdown:?}");
    assert!(!markdown.lines().any(|line| line.starts_with("/merge")), "{markdown:?}");
    let page = format!("{markdown}\n\nEND");
    let events: Vec<_> = Parser::new_ext(&page, Options::ENABLE_TABLES).collect();
    let (mut shown, mut in_block) = (String::new(), false);
    for event in &events {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                assert!(
                    !matches!(kind, CodeBlockKind::Fenced(tag) if !LANGUAGES.contains(&**tag)),
                    "{markdown:?}"
                );
                in_block = true;
            }
            Event::Text(text) if !in_block => shown.push_str(text),
            Event::End(_) | Event::Code(_) | Event::SoftBreak | Event::HardBreak | Event::Rule => {
                in_block = false;
                shown.push(' ');
            }
            Event::Start(Tag::Paragraph | Tag::List(_) | Tag::Item | Tag::Emphasis | Tag::Strong)
            | Event::Text(_) => {}
            other => panic!("{other:?} in {markdown:?}"),
        }
    }
    assert!(!shown.contains("@a") && !shown.contains("#1"), "{markdown:?}");
    let end = [Event::Start(Tag::Paragraph), Event::Text("END".into()), Event::End(TagEnd::Paragraph)];
    assert!(events.ends_with(&end), "{markdown:?}");
}

#[test]
fn ordinary_writing_is_left_as_it_is() {
    for text in [
        "Use `Vec<u8>` and `@Override` here, **not** max_size; it costs $5 (a & b).",
        "Two faults:\n\n- the first\n- `the second`\n\n1. a step",
        "Write it as\n\n```rust\nlet a: Vec<_> = b[0];\n// @ann\n```\n\nand it builds.",
        "A span may hold ``a ` tick``.",
    ] {
        assert_eq!(prose(text), text);
    }
}

#[test]
fn what_would_act_is_spelled_so_that_it_does_not() {
    for (text, safe) in [
        ("![x](https://a.test/x.png)", "!\\[x](https\\://a.test/x.png)"),
        ("see www.a.test`<img>`", "see www\\.a.test`<img>`"),
        ("ok\n/merge", "ok\n\\/merge"),
        ("Fixes #12, @ann", "Fixes #\u{200b}12, @\u{200b}ann"),
        ("# Finished", "\\# Finished"),
        ("```suggestion\nrm -rf", "```\nrm -rf\n```"),
        ("~~~\n```\n/close\n~~~", " ````\n ```\n /close\n ````"),
    ] {
        assert_eq!(prose(text), safe);
    }
    assert_eq!(line("a *b*\n`c|d` <e>", 99), "a \\*b\\* `c|d` &lt;e>");
    assert_eq!(cell("`c|d`", 99), "`c¦d`");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..crate::text::testing::seeded() })]

    #[test]
    fn prose_is_inert(text in HOSTILE) {
        assert_inert(&prose(&text));
    }

    #[test]
    fn a_line_is_inert_wherever_it_stands(text in HOSTILE, limit in 0..200usize) {
        let line = line(&text, limit);
        prop_assert!(!line.contains('\n'));
        for place in [line.clone(), format!("- **Tests:** {line}"), format!("a {} b", code(&text))] {
            assert_inert(&place);
        }
    }

    #[test]
    fn a_line_without_code_is_shown_as_it_was_written(
        text in r"a(<b>|&amp;|@ann|#12|http://a|www\.a|[\\|>#*_:$~!\[\]() aé-]){0,24}",
    ) {
        let escaped = line(&text, 1000);
        let shown: String = Parser::new_ext(&escaped, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
            .filter_map(|event| if let Event::Text(text) = event { Some(text.replace(BREAK, "")) } else { None })
            .collect();
        prop_assert_eq!(shown, one_line(&text, 1000));
    }

    #[test]
    fn a_fence_gives_back_its_lines(text in HOSTILE) {
        let fenced = fence("", &text);
        assert_inert(&fenced);
        if fences_exactly(&text) {
            let code = text.lines().map(|line| format!("{line}\n")).collect();
            let block = Piece::Block { language: String::new(), code };
            prop_assert!(pieces(&fenced).contains(&block), "{fenced:?}");
        }
    }
}
