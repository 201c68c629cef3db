//! Non-maximum suppression: of boxes that overlap, the one with the best score is kept.

use super::checks::{expect_shape, sizes};
use super::compute::{Compute, tabulate};
use crate::error::rejected;
use crate::operators::arguments::integers;
use crate::{Executor, Result, Value, memory};

/// The least and the greatest coordinate along each axis.
type Extent = [[f32; 2]; 2];

fn extent(numbers: &[f32], centred: bool) -> Extent {
    [0, 1].map(|axis| match (numbers[axis], numbers[axis + 2]) {
        (centre, size) if centred => [centre - size / 2.0, centre + size / 2.0],
        (a, b) => [a.min(b), a.max(b)],
    })
}

/// Whether the intersection of two boxes is more than this part of their union.
fn overlap(a: &Extent, b: &Extent, threshold: f32) -> bool {
    let area = |[x, y]: &Extent| (x[1] - x[0]) * (y[1] - y[0]);
    let [x, y] = [0, 1].map(|axis| a[axis][1].min(b[axis][1]) - a[axis][0].max(b[axis][0]));
    x > 0.0 && y > 0.0 && x * y / (area(a) + area(b) - x * y) > threshold
}

/// A number that sorts higher scores first, and equal ones by their index.
fn rank(score: f32, index: usize) -> u64 {
    let bits = (score + 0.0).to_bits();
    u64::from(if bits >> 31 == 1 { bits } else { bits ^ (u32::MAX >> 1) }) << 32 | index as u64
}

pub fn non_max_suppression<'a, S>(
    executor: &dyn Executor,
    boxes: Value<'a>,
    scores: Value<'a>,
    most: Option<Value<'a>>,
    iou_threshold: Option<Value<'a>>,
    score_threshold: Option<Value<'a>>,
    centred: bool,
) -> Result<Value<'a>> {
    let [batch, classes, count] = sizes("scores", &scores, "[batch, classes, boxes]")?;
    expect_shape("boxes", &boxes, &[batch, count, 4])?;
    let (boxes, scores) = (boxes.data::<f32>()?, scores.data::<f32>()?);
    let most =
        match *most.map_or(Ok(Vec::new()), |most| integers("max_output_boxes_per_class", &most))? {
            [] => 0,
            [most] => most.clamp(0, count.min(scores.len()) as i64) as usize,
            _ => return Err(rejected!("`max_output_boxes_per_class` must be one number")),
        };
    let threshold = |name, value: Option<Value<'_>>| {
        let number = value
            .filter(|value| value.len() > 0)
            .map(|value| Compute(executor).number(name, value));
        number.transpose().map(|number| number.map(|number| number as f32))
    };
    let (iou, least) = (
        threshold("iou_threshold", iou_threshold)?.unwrap_or(0.0),
        threshold("score_threshold", score_threshold)?,
    );
    let extents = tabulate(boxes.len() / 4, |at| extent(&boxes[at * 4..], centred))?;
    let (mut candidates, mut kept) =
        (memory::reserve(count.min(scores.len()))?, memory::reserve::<Extent>(most)?);
    let mut selected = Vec::new();
    for (row, scores) in scores.chunks(count.max(1)).enumerate() {
        let (sample, class) = (row / classes, row % classes);
        let passing = scores
            .iter()
            .enumerate()
            .filter(|&(_, &score)| least.is_none_or(|least| score > least));
        candidates.extend(passing.map(|(index, &score)| rank(score, index)));
        candidates.sort_unstable();
        selected
            .try_reserve(3 * most.min(candidates.len()))
            .map_err(|_| memory::refusal(selected.len(), 16))?;
        kept.clear();
        for index in candidates.drain(..).map(|rank| rank as u32 as usize) {
            let extent = &extents[sample * count + index];
            if kept.len() == most {
                break;
            } else if !kept.iter().any(|better| overlap(better, extent, iou)) {
                kept.push(*extent);
                selected.extend([sample, class, index].map(|number| number as i64));
            }
        }
    }
    Value::from_vec(vec![selected.len() / 3, 3], selected)
}
