use std::io::{Read, Seek, SeekFrom};
use std::time::UNIX_EPOCH;

use tensorpen_guest::prelude::*;
use tensorpen_guest::time::{self, Duration, Instant};
use tensorpen_guest::{fs, println};

fn greet(name: &str) {
    println!("hello, {name}");
}

#[function]
fn prints(x: Tensor<u8>) {
    use tensorpen_guest::eprint;

    greet("log");
    print!("{} + ", 1);
    println!();
    eprint!("{x:?}");
    eprintln!(" {}", dbg!(x.len() + 1));
}

#[function(results = "slept, date")]
fn nap(#[attr] seconds: f64) -> Result<(Tensor<f64>, Tensor<f64>)> {
    let start = Instant::now();
    time::sleep(Duration::try_from_secs_f64(seconds)?);
    let date = time::now().duration_since(UNIX_EPOCH)?;
    Ok((Tensor::scalar(start.elapsed().as_secs_f64()), Tensor::scalar(date.as_secs_f64())))
}

#[function]
fn file(#[attr] action: &str, #[attr] path: &str) -> Result<String> {
    Ok(match action {
        "read" => fs::read_to_string(path)?,
        "write" => fs::write(path, "written").map(|()| String::new())?,
        "list" => fs::list(path)?.iter().map(|path| format!("{} ", path.display())).collect(),
        _ => {
            let (mut file, mut tail) = (fs::File::open(path)?, String::new());
            file.seek(SeekFrom::End(-2))?;
            file.read_to_string(&mut tail)?;
            tail
        }
    })
}
