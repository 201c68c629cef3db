use tensorpen_guest::prelude::*;

/// Gives each text a vector of length 1: the mean of what `model` gives for its tokens.
///
/// Bind `tokenize`, with its vocabulary, and a BERT-like model such as all-MiniLM-L6-v2.
#[function(callees = "tokenize, model", shapes = "* -> [n, d]", results = "embeddings")]
fn embed(texts: Vec<String>) -> Result<Tensor<f32>> {
    let tokens = texts.iter().fold(Call::new("tokenize"), |call, text| call.arg(text)).start();
    let mask: Tensor<i64> = tokens.result(1).wait()?;
    let states: Tensor<f32> = Call::new("model")
        .named("input_ids", &tokens.result(0))
        .named("attention_mask", &mask)
        .named("token_type_ids", &Tensor::<i64>::zeros(mask.shape())?)
        .run()?;
    pool(&states, &mask)
}

/// Scaling to length 1 makes the sum serve for the mean.
fn pool(states: &Tensor<f32>, mask: &Tensor<i64>) -> Result<Tensor<f32>> {
    let [texts, length, width] = states.dims()?;
    if mask.shape() != [texts, length] {
        reject!("the model gave {:?} for tokens of {:?}", states.shape(), mask.shape());
    }
    let mut pooled = vec![0.0; texts * width];
    for token in (0..texts * length).filter(|&token| mask.as_slice()[token] != 0) {
        let sums = pooled[token / length * width..][..width].iter_mut();
        sums.zip(crate::row(states.as_slice(), width, token)).for_each(|(sum, x)| *sum += x);
    }
    for row in pooled.chunks_mut(width.max(1)) {
        let norm = row.iter().map(|x| x * x).sum::<f32>().sqrt().max(1e-12);
        row.iter_mut().for_each(|x| *x /= norm);
    }
    Tensor::from_vec([texts, width], pooled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_does_not_count() -> Result<()> {
        let states = Tensor::from_vec([1, 3, 2], vec![1.0, 4.0, 2.0, 0.0, 9.0, 9.0])?;
        let pooled = pool(&states, &Tensor::from_vec([1, 3], vec![1, 1, 0])?)?;
        assert_eq!(pooled.as_slice(), [0.6, 0.8]);
        Ok(())
    }
}
