use packjit::{Pack, SlicePacker, Unpack};

#[derive(Pack, Unpack)]
struct Tagged<T>(u32, T);

#[derive(Pack)]
struct SentOnly(u32);

fn receive(flags: &mut [Tagged<bool>], sent: &mut [SentOnly]) -> packjit::Result<()> {
    SlicePacker::<Tagged<bool>>::new()?.unpack(&[2u8; 5], flags)?;
    SlicePacker::<SentOnly>::new()?.writer(sent)?;
    Ok(())
}

fn main() {}
