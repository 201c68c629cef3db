//! Wording that messages share.

use std::{borrow::Cow, fmt};

/// `text` with every character escaped that could steer a terminal or reorder what it shows.
/// Line feeds and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |char: char| match char {
        '\n' | '\t' => false,
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => char.is_control(),
    };
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    for char in text.chars() {
        if steers(char) {
            out.extend(char.escape_default());
        } else {
            out.push(char);
        }
    }
    Cow::Owned(out)
}

/// As [`printable`], with a space for each line feed and tab.
pub(crate) fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// `a, b, c`, or `none`. A very long list is cut short.
pub(crate) fn listed<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 200;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        _ if shown.is_empty() => "none".to_owned(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A number of bytes, such as `1.5 MiB`.
pub(crate) fn size(bytes: impl TryInto<u64>) -> impl fmt::Display {
    bytesize::ByteSize(bytes.try_into().unwrap_or(u64::MAX))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_steering_characters_are_escaped() {
        assert_eq!(super::printable("é\t数\n"), "é\t数\n");
        assert_eq!(super::printable("\x1b[2J\r\u{9b}\u{202e}"), r"\u{1b}[2J\r\u{9b}\u{202e}");
    }
}
