//! The tokeniser of uncased BERT models, such as all-MiniLM-L6-v2.

use std::collections::HashMap;

use tensorpen_guest::prelude::*;
use unicode_normalization::char::decompose_canonical;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

/// A longer word is one unknown token.
const LONGEST_WORD: usize = 100;

struct Vocabulary {
    ids: HashMap<String, i64>,
    padding: i64,
    unknown: i64,
    start: i64,
    end: i64,
}

/// `vocabulary` has one token on each line, as a model's vocab.txt does.
#[init]
fn read_vocabulary(vocabulary: &str) -> Result<Vocabulary> {
    let lines = vocabulary.trim_start_matches('\u{feff}').lines();
    let ids: HashMap<String, i64> = lines.map(str::to_owned).zip(0..).collect();
    let id = |token| match ids.get(token) {
        Some(&id) => Ok(id),
        None => reject!("no line of `vocabulary` is {token}: give a BERT model's vocab.txt"),
    };
    let (padding, unknown, start, end) = (id("[PAD]")?, id("[UNK]")?, id("[CLS]")?, id("[SEP]")?);
    Ok(Vocabulary { ids, padding, unknown, start, end })
}

/// Splits each text into WordPiece tokens, in lower case and without accents. A text is cut at
/// `max_length` tokens, and padded to the longest.
#[function(
    init = read_vocabulary,
    shapes = "* -> [n, length], [n, length]",
    results = "input_ids, attention_mask"
)]
fn tokenize(
    vocabulary: &Vocabulary,
    texts: Vec<String>,
    #[attr(default = 256)] max_length: i64,
) -> Result<(Tensor<i64>, Tensor<i64>)> {
    let Ok(room @ 2..) = usize::try_from(max_length) else {
        reject!("`max_length` is {max_length}, but the first and last tokens alone take 2");
    };
    let rows: Vec<Vec<i64>> = texts.iter().map(|text| vocabulary.encode(text, room)).collect();
    let shape = [rows.len(), rows.iter().map(Vec::len).max().unwrap_or(2)];
    let (mut ids, mut mask) = (Vec::new(), Vec::new());
    for row in rows {
        ids.extend(
            row.iter().copied().chain([vocabulary.padding].into_iter().cycle()).take(shape[1]),
        );
        mask.extend((0..shape[1]).map(|at| i64::from(at < row.len())));
    }
    Ok((Tensor::from_vec(shape, ids)?, Tensor::from_vec(shape, mask)?))
}

impl Vocabulary {
    fn encode(&self, text: &str, room: usize) -> Vec<i64> {
        let mut ids = vec![self.start];
        for word in normalized(text).split_whitespace() {
            if ids.len() >= room {
                break;
            }
            ids.extend(self.pieces(word).unwrap_or_else(|| vec![self.unknown]));
        }
        ids.truncate(room - 1);
        ids.push(self.end);
        ids
    }

    /// Takes the longest known start of what is left, again and again.
    fn pieces(&self, word: &str) -> Option<Vec<i64>> {
        if word.chars().count() > LONGEST_WORD {
            return None;
        }
        let (mut ids, mut rest) = (Vec::new(), word);
        while !rest.is_empty() {
            let mark = if ids.is_empty() { "" } else { "##" };
            let marked = format!("{mark}{rest}");
            let mut ends = (1..=rest.len()).rev().filter(|&end| rest.is_char_boundary(end));
            let (end, id) =
                ends.find_map(|end| Some((end, self.ids.get(&marked[..mark.len() + end])?)))?;
            ids.push(*id);
            rest = &rest[end..];
        }
        Some(ids)
    }
}

/// The text in lower case, without accents or invisible characters, and with spaces around the
/// characters that are words by themselves.
fn normalized(text: &str) -> String {
    let is_visible = |&char: &char| match char.general_category() {
        GeneralCategory::Control => matches!(char, '\t' | '\n' | '\r'),
        GeneralCategory::Format | GeneralCategory::PrivateUse => false,
        _ => char != char::REPLACEMENT_CHARACTER,
    };
    let mut out = String::with_capacity(text.len());
    for char in text.chars().filter(is_visible) {
        decompose_canonical(char, |part| match part.general_category() {
            GeneralCategory::NonspacingMark => {}
            _ if stands_alone(part) => out.extend([' ', part, ' ']),
            _ => out.extend(part.to_lowercase()),
        });
    }
    out
}

fn stands_alone(char: char) -> bool {
    let is_ideograph = matches!(
        u32::from(char),
        0x3400..=0x4dbf | 0x4e00..=0x9fff | 0xf900..=0xfaff | 0x20000..=0x2a6df
            | 0x2a700..=0x2ceaf | 0x2f800..=0x2fa1f
    );
    is_ideograph
        || char.is_ascii_punctuation()
        || char.general_category_group() == GeneralCategoryGroup::Punctuation
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKENS: &str = "[PAD]\n[UNK]\n[CLS]\n[SEP]\ncafe\n##s\n,\nun\n##like\nunl";

    #[test]
    fn words_split_into_their_longest_known_pieces() -> Result<()> {
        let texts = vec!["Cafés,  UNLIKE".to_owned(), "un".to_owned()];
        let (ids, mask) = tokenize(&read_vocabulary(TOKENS)?, texts, 256)?;
        assert_eq!(ids.as_slice(), [2, 4, 5, 6, 1, 3, 2, 7, 3, 0, 0, 0]);
        assert_eq!(mask.as_slice(), [1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0]);
        Ok(())
    }

    #[test]
    fn a_long_text_keeps_its_last_token() -> Result<()> {
        let (ids, _) = tokenize(&read_vocabulary(TOKENS)?, vec!["cafes cafes".to_owned()], 3)?;
        assert_eq!(ids.as_slice(), [2, 4, 3]);
        Ok(())
    }
}
