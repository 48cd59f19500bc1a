//! Large buffers, straight from the operating system.

use std::io;

use memmap2::{MmapMut, MmapOptions};

/// Zeros that take up memory only once they are written to.
pub(crate) fn reserve(bytes: usize) -> io::Result<MmapMut> {
    let memory = MmapOptions::new().len(bytes).no_reserve_swap().map_anon()?;
    // Decoding sweeps all of it for each token, so small pages would miss the TLB all the time.
    // It is only advice, which a kernel without huge pages refuses.
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    Ok(memory)
}
