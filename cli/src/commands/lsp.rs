//! The language server, on stdin and stdout.

use trawl_checker::{Problem, Result};

pub fn lsp() -> Result<u8> {
    let program = std::env::current_exe().map_err(|cause| Problem::io("find", "trawl".as_ref(), cause))?;
    let (connection, threads) = trawl_lsp::Connection::stdio();
    if !trawl_lsp::serve(connection, &program) {
        return Ok(1);
    }
    threads.join().map_err(|cause| Problem::io("talk over", "stdio".as_ref(), cause))?;
    Ok(0)
}
