//! Runs the operators that have tasks or `unsafe` on many shapes, twice. One run borrows its inputs
//! and has one thread. The other owns them, is cut into the smallest tasks, runs those backwards,
//! and finds other bytes in new memory. Their results differ if an operator leaves an element
//! unwritten, reads outside a tensor, or lets two tasks write one place.

use std::collections::HashMap;

use fastrand::Rng;

use crate::testing::{InTurn, with_poison};
use crate::{AttrValue, DType, Executor, Operator, Result, Serial, Value, memory};

/// An operator, its inputs and its attributes. An input is a dtype and a shape, a list of
/// integers, or `_` for none. A letter is a number, which is drawn anew for each round.
const CASES: &[&str] = &[
    "Add f32:n,L f32:L",
    "Sub f32:n,1,L f32:a,1",
    "Mul f16:n,m,w f16:m,1",
    "Less u8:L,s u8:s",
    "Where bool:n,L i64:L i64:n,1",
    "Gelu f32:s,L",
    "Cast f32:L to=9",
    "Transpose f32:a,n,m,w perm=[0,3,2,1]",
    "Transpose u8:n,m,w perm=[2,0,1]",
    "Transpose f64:n,m",
    "Slice f16:n,m,w [-1,b] [-99,w] [1,2] [-2,s]",
    "Expand i64:n,1,1 [a,1,m,w]",
    "Tile u8:n,m [s,t]",
    "Concat f32:n,m,a f32:n,w,a axis=1",
    "Split f16:n,m axis=1 num_outputs=s",
    "Pad f32:n,m,w [a,-1,b,s,t,-1]",
    "Pad u8:n,m,w [a,s,-1,b,w,0] mode=reflect",
    "Pad f64:n,m [-1,w,a,t] mode=wrap",
    "Gather f32:n,m,s i64:w axis=1",
    "GatherElements u8:n,m i64:n,w axis=1",
    "GatherND f16:n,m,w i64:h,2",
    "ScatterND f32:n,m i64:h,1 f32:h,m",
    "Trilu f32:a,n,m",
    "ReduceSum f32:n,L [1]",
    "ReduceSum f32:L,m [0]",
    "ReduceMax i64:n,m,w [0,2]",
    "ArgMax f32:n,m,s axis=1",
    "TopK f32:n,m,s [t] axis=1",
    "Unique i64:n,s axis=0",
    "Softmax f32:n,m*w",
    "LogSoftmax f32:n,m,s axis=1",
    "Softmax f64:n,m",
    "LayerNormalization f32:n,m*s f32:m*s f32:m*s",
    "MatMul f32:a,n,m f32:a,m,w",
    "MatMul f32:a,1,m*w f32:a,m*w,n",
    "MatMul i64:a,n,m i64:m,w",
    "Gemm f32:m,n f32:w,m f32:w transA=1 transB=1",
    "Conv f32:s,t,h,w f32:m,t,s,3 f32:m pads=[a,b,1,1] strides=[t,s]",
    "Conv f32:1,m,h,w f32:m*t,1,3,s group=m pads=[1,a,b,1] strides=[s,t] dilations=[1,t]",
    "Conv f32:1,17,h,w f32:16,17,3,3 pads=[1,a,1,b]",
    "Conv f64:s,2*t,h f64:2*m,t,s group=2 pads=[a,b]",
    "ConvTranspose f32:s,t,h,w f32:t,a,s,2 strides=[t,s] pads=[b,0,0,1]",
    "MaxPool f32:s,t,h,w kernel_shape=[s,t] strides=[t,2] pads=[a,1,b,1] ceil_mode=1",
    "AveragePool f32:s,t,h,w kernel_shape=[s,3] pads=[a,1,b,1]",
    "LpPool f32:s,t,h kernel_shape=[4] dilations=[s] pads=[a,b]",
    "BatchNormalization f32:s,m,w f32:m f32:m f32:m f32:m",
    "GroupNormalization f32:s,m*t,w f32:m*t f32:m*t num_groups=t",
    "RMSNormalization f32:n,m*w f32:m*w",
    "LpNormalization f32:n,m",
    "LRN f32:s,m,w size=t",
    "Attention f32:s,2*t,n,m f32:s,t,h,m f32:s,t,h,w bool:n,h is_causal=1",
    "LinearAttention f32:s,n,t*m f32:s,n,t*m f32:s,n,t*w _ f32:s,n,t f32:s,n,1 q_num_heads=t kv_num_heads=t",
    "RotaryEmbedding f32:s,t,n,2*m f32:s,n,m f32:s,n,m",
    "CausalConvWithState f32:s,m,w f32:m,1,t dilation=s",
    "Einsum f32:n,m,m f32:m,w equation=ijj,jk->ki",
    "LSTM f32:s,t,m f32:1,4*w,m f32:1,4*w,w",
    "QuantizeLinear f32:n,L f32:n u8:n axis=0",
    "MatMulInteger u8:a,n,m*s u8:a,m*s,w*t",
    "ConvInteger u8:s,t,h,w u8:m,t,s,2 pads=[a,1,b,0] strides=[1,t]",
    "Resize f32:s,h,w _ _ [s,n,m] mode=linear",
    "Resize f32:h,w _ _ [n,m] mode=cubic antialias=1",
    "GridSample f32:s,t,h,w f32:s,n,a,2 mode=cubic padding_mode=reflection",
    "AffineGrid f32:s,2,3 [s,1,h,w]",
    "Col2Im f32:s,t*3,w [w] [3] pads=[1,1]",
    "DeformConv f32:1,t,h,w f32:m,t,3,1 f32:1,6,h,w pads=[1,0,1,0]",
    "RoiAlign f32:2,t,h,w f32:1,4 [1] output_height=n output_width=s",
    "MaxRoiPool f32:1,t,h,w f32:n,5 pooled_shape=[s,t] spatial_scale=9.0",
    "DFT f32:s,n,2",
    "STFT f32:s,n*4,1 [t] _ [4]",
];

const ROUNDS: usize = 30;

/// One round's inputs and attributes.
struct Draw<'c> {
    rng: &'c mut Rng,
    letters: HashMap<char, i64>,
}

impl Draw<'_> {
    /// Sizes lie around the widths of vectors, tiles and blocks.
    fn letter(&mut self, letter: char) -> i64 {
        let choices: &[i64] = match letter {
            'a' | 'b' => &[0, 1, 1, 2, 2, 3],
            's' | 't' => &[1, 2, 3],
            'L' => &[127, 129, 1023, 1025, 2051],
            _ => &[0, 1, 2, 3, 4, 5, 7, 8, 9, 11, 15, 16, 17, 21],
        };
        *self.letters.entry(letter).or_insert_with(|| choices[self.rng.usize(..choices.len())])
    }

    fn numbers(&mut self, list: &str) -> Vec<i64> {
        let mut factor =
            |text: &str| text.parse().unwrap_or_else(|_| self.letter(text.parse().unwrap()));
        let items = list.trim_matches(['[', ']']).split(',');
        items.map(|item| item.split('*').map(&mut factor).product()).collect()
    }

    fn input(&mut self, text: &str) -> Option<Value<'static>> {
        let Some((dtype, shape)) = text.split_once(':') else {
            let list = (text != "_").then(|| self.numbers(text))?;
            return Some(Value::from_vec(vec![list.len()], list).unwrap());
        };
        let dtype = DType::from_name(dtype).unwrap();
        let shape: Vec<usize> = self.numbers(shape).iter().map(|&size| size as usize).collect();
        let element = |_| match dtype {
            _ if dtype.is_float() => self.rng.f64() * 2.0 - 1.0,
            DType::U8 => self.rng.u8(..).into(),
            _ => self.rng.i8(-1..=1).into(),
        };
        let elements = memory::tabulate(shape.iter().product(), element).unwrap();
        let to = [("to", i64::from(dtype.code()).into())];
        super::run_on(&Serial, "Cast", vec![Value::from_vec(shape, elements).unwrap()], &to).ok()
    }

    fn attribute(&mut self, text: &str) -> AttrValue {
        match text {
            _ if text.starts_with('[') => self.numbers(text).into(),
            _ if text.contains('.') => text.parse::<f64>().unwrap().into(),
            _ if text.len() == 1 => self.numbers(text)[0].into(),
            _ => text.into(),
        }
    }
}

/// The shape and the bytes of each result.
fn outcome(
    operator: &Operator,
    executor: &dyn Executor,
    mut inputs: Vec<Option<Value<'_>>>,
    attributes: &[(&str, AttrValue)],
) -> Result<Vec<(Vec<usize>, Vec<u8>)>> {
    let results = operator.run(executor, &mut inputs, attributes)?;
    Ok(results.iter().map(|result| (result.shape().to_vec(), result.bytes().to_vec())).collect())
}

#[test]
fn results_depend_neither_on_what_memory_held_nor_on_the_tasks() {
    let mut rng = Rng::with_seed(6);
    for case in CASES {
        let (name, words) = case.split_once(' ').unwrap();
        let (operator, mut filled) = (Operator::find(name).unwrap(), 0);
        for _ in 0..ROUNDS {
            let mut draw = Draw { rng: &mut rng, letters: HashMap::new() };
            let (mut inputs, mut attributes) = (Vec::new(), Vec::new());
            for word in words.split(' ') {
                match word.split_once('=') {
                    Some((name, value)) => attributes.push((name, draw.attribute(value))),
                    None => inputs.push(draw.input(word)),
                }
            }
            let lent = || inputs.iter().map(|input| input.as_ref().map(Value::borrowed));
            let whole = outcome(operator, &Serial, lent().collect(), &attributes);
            let split = with_poison(0x41, || {
                let owned = lent().map(|input| input.map(|input| input.into_owned().unwrap()));
                outcome(operator, &InTurn(3), owned.collect(), &attributes)
            });
            assert!(whole == split, "{case} with {:?}", draw.letters);
            filled += usize::from(whole.is_ok_and(|results| !results[0].1.is_empty()));
        }
        assert!(filled >= ROUNDS / 3, "{case} gave elements in only {filled} rounds");
    }
}
