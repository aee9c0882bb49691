//! Text for a terminal or a CI log.

use std::borrow::Cow;

/// Spells out each character that could move the cursor, restyle the screen or reorder a line.
pub fn terminal(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control_or_bidi) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_control_or_bidi(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// As [`terminal`], and breaks up what a CI runner would take for a command: `##[` anywhere, and `::` at the
/// start of a line.
pub fn log(text: &str) -> String {
    let escape_command = |line: &str| {
        let line = line.replace("##[", "##\\[");
        if line.trim_start().starts_with("::") { line.replacen("::", "\\::", 1) } else { line }
    };
    terminal(text).split_inclusive('\n').map(escape_command).collect()
}

fn is_control_or_bidi(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn controls_are_spelled_out_and_layout_is_kept() {
        assert_eq!(terminal("é\t\u{1b}[2J\r\nb\rc\u{202e}"), "é\t\\u{1b}[2J\nb\\rc\\u{202e}");
    }

    crate::text::testing::seeded_proptest! {
        #[test]
        fn no_log_command_survives(text in r"(::|##\[|[:#a \t\r\n\u{a0}])*") {
            let shown = log(&text);
            prop_assert!(!shown.contains("##[") && !shown.lines().any(|line| line.trim_start().starts_with("::")));
        }

        #[test]
        fn a_log_only_gains_backslashes(text in r"(::|##\[|[:#aé \t\n])*") {
            prop_assert_eq!(log(&text).replace('\\', ""), text);
        }

        #[test]
        fn no_control_survives(text in "(?s).*") {
            prop_assert!(terminal(&text).chars().all(|c| !c.is_control() || "\n\t".contains(c)));
        }
    }
}
