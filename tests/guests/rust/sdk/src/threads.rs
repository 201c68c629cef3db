use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tensorpen_guest::prelude::*;

/// Sorts each row in scratch space, and takes its middle.
#[function(shapes = "[n, d] -> [n], []", results = "medians, threads")]
fn medians(x: Tensor<i32>) -> Result<(Tensor<i32>, Tensor<u32>)> {
    let [rows, width] = x.dims()?;
    let mut medians = vec![0; rows];
    let mut scratch = vec![0; width * parallel::thread_count()];
    parallel::for_each_chunk_with(
        &mut medians,
        3,
        &mut scratch,
        &x,
        |x, start, medians, sorted| {
            for (median, row) in
                medians.iter_mut().zip(x.as_slice().chunks(sorted.len()).skip(start))
            {
                sorted.copy_from_slice(row);
                sorted.sort_unstable();
                *median = sorted[sorted.len() / 2];
            }
        },
    );
    Ok((medians.into(), Tensor::scalar(parallel::thread_count() as u32)))
}

#[function]
fn times_table(#[attr] size: usize) -> Result<Tensor<u32>> {
    let mut table = Tensor::zeros([size, size])?;
    parallel::for_each_chunk(table.as_mut_slice(), size, size, |size, start, row| {
        parallel::for_each_chunk(row, 1, start / size, |row, column, cell| {
            cell[0] = (row * column * parallel::thread_count()) as u32;
        });
    });
    Ok(table)
}

/// Tasks from number `from` on break a rule.
#[function]
fn bad_task(#[attr] how: &str, #[attr] from: usize) {
    let mut owned = vec![Some(vec![1u8]); 64];
    parallel::for_each_chunk(&mut owned, 1, (how, from), |(how, from), index, owned| match how {
        _ if index < from => {}
        "allocate" => drop(black_box(vec![index])),
        "free" => owned[0] = None,
        "print" => println!("{index}"),
        "long panic" => panic!("{index:60000}{index:60000}"),
        _ => panic!("task {} of {how}", index.min(from)),
    });
}

/// Two tasks wait a while for each other, and then panic at the same moment.
#[function]
fn panic_together() {
    static ARRIVED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
    parallel::for_each_chunk(&mut [(); 2], 1, 2, |count, index, _| {
        black_box(&ARRIVED[index]).store(true, Relaxed);
        (0..1_000_000).find(|_| black_box(&ARRIVED[1 - index]).load(Relaxed));
        panic!("both of {count} tasks");
    });
}
