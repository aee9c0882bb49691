//! Text for XML and for Mermaid diagrams.

use super::terminal;

/// Text that is valid in XML 1.0 and cannot end a CDATA section. The writer escapes `<`, `&` and quotes.
pub fn xml(text: &str) -> String {
    terminal(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}").replace("]]>", "]] >")
}

/// Text for a quoted label. Mermaid reads HTML, Markdown and icons in one, so only plain characters pass.
pub fn mermaid(text: &str) -> String {
    let spell = |c: char| match c {
        ' ' | ',' | '.' | '-' | '\'' | '/' => c.to_string(),
        _ if c.is_alphanumeric() => c.to_string(),
        _ => format!("#{};", u32::from(c)),
    };
    text.chars().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    crate::text::testing::seeded_proptest! {
        #[test]
        fn xml_holds_only_what_xml_allows(text in r"(?s)(\]|>|\]\]>|\x00|\x1b|\u{ffff}|.)*") {
            let safe = xml(&text);
            let allowed = |c| matches!(c, '\t' | '\n' | ' '..='\u{fffd}' | '\u{10000}'..);
            prop_assert!(!safe.contains("]]>") && safe.chars().all(allowed));
        }

        #[test]
        fn a_label_holds_no_syntax_and_loses_nothing(text in r#"(?s)(["<>`#;%\n]|.)*"#) {
            let label = mermaid(&text);
            prop_assert!(!label.contains(['"', '<', '`', '%', '\n', ':', '@']));
            let read = |(at, part): (usize, &str)| match at % 2 {
                0 => part.to_owned(),
                _ => char::from_u32(part.parse().unwrap()).unwrap().to_string(),
            };
            prop_assert_eq!(label.split(['#', ';']).enumerate().map(read).collect::<String>(), text);
        }
    }
}
