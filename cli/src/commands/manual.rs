//! The man pages and shell completions, made from the definition of the command line.

use std::path::Path;

use clap::CommandFactory;
use trawl_checker::{Problem, Result};

use crate::args::Cli;

pub fn completions(shell: clap_complete::Shell) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "trawl", &mut script);
    crate::show::raw_out(|out| out.write_all(&script));
    Ok(0)
}

pub fn man(dir: &Path) -> Result<u8> {
    let written = std::fs::create_dir_all(dir).and_then(|()| clap_mangen::generate_to(Cli::command(), dir));
    written.map(|()| 0).map_err(|cause| Problem::io("write to", dir, cause))
}
