//! Counts runs of tokens.

use super::arguments::integers;
use crate::error::rejected;
use crate::{Executor, Result, Value, memory, shape};

/// The n-grams in order, each with the column that counts it.
fn sorted_pool<'p>(
    pool: &'p [i64],
    starts: &[i64],
    columns: &[i64],
) -> Result<Vec<(&'p [i64], usize)>> {
    let (mut grams, mut columns) = (memory::reserve(columns.len())?, columns.iter());
    for (index, &start) in starts.iter().enumerate() {
        let end = starts.get(index + 1).map_or(Ok(pool.len()), |&end| shape::size(end))?;
        let length = index + 1;
        let part = pool.get(shape::size(start)?..end);
        let Some(part) = part.filter(|part| part.len().is_multiple_of(length)) else {
            return Err(rejected!("`ngram_counts` does not mark whole {length}-grams in the pool"));
        };
        for gram in part.chunks_exact(length) {
            let Some(&column) = columns.next() else {
                return Err(rejected!(
                    "`ngram_indexes` has fewer numbers than the pool has n-grams"
                ));
            };
            grams.push((gram, shape::size(column)?));
        }
    }
    grams.sort_unstable();
    Ok(grams)
}

#[allow(clippy::extra_unused_type_parameters, clippy::too_many_arguments)]
pub fn tf_idf_vectorizer<'a, S>(
    _: &dyn Executor,
    x: Value<'a>,
    max_gram_length: i64,
    max_skip_count: i64,
    min_gram_length: i64,
    mode: &str,
    ngram_counts: Vec<i64>,
    ngram_indexes: Vec<i64>,
    pool: Option<Vec<i64>>,
    pool_strings: Option<Vec<&str>>,
    weights: Option<Vec<f32>>,
) -> Result<Value<'a>> {
    let (Some(pool), None) = (pool, pool_strings) else {
        return Err(rejected!("give `pool_int64s` and no `pool_strings`: tensors hold no strings"));
    };
    if !matches!(mode, "TF" | "IDF" | "TFIDF") {
        return Err(rejected!(r#"`mode` must be "TF", "IDF" or "TFIDF""#));
    }
    if min_gram_length < 1 || max_gram_length < min_gram_length || max_skip_count < 0 {
        return Err(rejected!(
            "`min_gram_length` must be from 1 to `max_gram_length`, and `max_skip_count` at least 0"
        ));
    }
    let (&[len] | &[_, len]) = x.shape() else {
        return Err(rejected!("`X` must have 1 or 2 axes, not {}", x.rank()));
    };
    let grams = sorted_pool(&pool, &ngram_counts, &ngram_indexes)?;
    let width = shape::size(ngram_indexes.iter().max().map_or(0, |last| last.saturating_add(1)))?;
    let weights = weights.filter(|weights| mode != "TF" && !weights.is_empty());
    if let Some(given) = weights.as_ref().map(Vec::len).filter(|&given| given < width) {
        return Err(rejected!("`weights` has {given} numbers for {width} columns"));
    }

    let sizes = shape::with_size(x.shape(), x.rank() - 1, width);
    let mut counts = memory::filled(&sizes, 0.0f32)?;
    let (tokens, mut gram) = (integers("X", &x)?, Vec::new());
    let rows = tokens.chunks_exact(len.max(1)).zip(counts.chunks_exact_mut(width.max(1)));
    for (tokens, counts) in rows {
        for length in min_gram_length..=max_gram_length.min(ngram_counts.len() as i64) {
            let gaps = length as usize - 1;
            // A single token has no gap to widen, and counts once.
            let widest = (len - 1).checked_div(gaps).unwrap_or(1);
            for step in 1..=(widest as u64).min(max_skip_count as u64 + 1) as usize {
                for span in tokens.windows(gaps * step + 1) {
                    gram.clear();
                    gram.extend(span.iter().step_by(step));
                    if let Ok(at) = grams.binary_search_by(|(known, _)| (*known).cmp(&gram)) {
                        counts[grams[at].1] += 1.0;
                    }
                }
            }
        }
        if mode == "IDF" {
            counts.iter_mut().for_each(|count| *count = count.min(1.0));
        }
        // Weights go by column, as in ONNX's reference and in the models that exporters write.
        counts
            .iter_mut()
            .zip(weights.iter().flatten())
            .for_each(|(count, weight)| *count *= weight);
    }
    Value::from_vec(sizes, counts)
}
