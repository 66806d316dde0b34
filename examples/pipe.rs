//! Streams a datatype, and then its data, to a second process that knows neither in advance.

use std::error::Error;
use std::io::{self, BufReader, Read, Write};
use std::process::{Command, Stdio};

use packjit::Datatype;

const N: usize = 1000;

fn main() -> Result<(), Box<dyn Error>> {
    if std::env::args().any(|argument| argument == "--receive") { receive() } else { send() }
}

fn send() -> Result<(), Box<dyn Error>> {
    let matrix: Vec<u32> = (0..(N * N) as u32).collect();
    let (lengths, starts): (Vec<_>, Vec<_>) = (0..N as i64).map(|row| (row + 1, row * N as i64)).unzip();
    let triangle = Datatype::indexed(&lengths, &starts, &Datatype::UINT32_T)?;

    let mut receiver =
        Command::new(std::env::current_exe()?).arg("--receive").stdin(Stdio::piped()).spawn()?;
    let mut pipe = receiver.stdin.take().ok_or("there is no pipe")?;
    pipe.write_all(&(triangle.encoded_len() as u64).to_le_bytes())?;
    pipe.write_all(&triangle.encode())?;
    // The message is packed as it is read, so it is never in memory as a whole.
    io::copy(&mut BufReader::with_capacity(1 << 16, triangle.commit()?.reader(&matrix, 1)?), &mut pipe)?;
    drop(pipe);
    assert!(receiver.wait()?.success());
    Ok(())
}

fn receive() -> Result<(), Box<dyn Error>> {
    let (mut pipe, mut length, mut encoded) = (io::stdin().lock(), [0; 8], Vec::new());
    pipe.read_exact(&mut length)?;
    pipe.by_ref().take(u64::from_le_bytes(length)).read_to_end(&mut encoded)?;
    let packer = Datatype::decode(&encoded)?.commit()?;

    // Whatever type has arrived, it cannot write outside the matrix.
    let mut matrix = vec![0u32; N * N];
    let mut writer = packer.writer(&mut matrix, 1)?;
    let bytes = io::copy(&mut pipe, &mut writer)?;
    assert_eq!(writer.remaining(), 0);

    let lower_triangle = (0..N * N).map(|cell| if cell % N <= cell / N { cell as u32 } else { 0 });
    assert!(matrix.into_iter().eq(lower_triangle));
    println!("received a type in {} bytes and its data in {bytes}", encoded.len());
    Ok(())
}
