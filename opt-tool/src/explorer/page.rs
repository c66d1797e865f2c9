//! The page around the data.
//!
//! Everything from the model is in one compressed blob, written in base64, and the scripts only
//! ever make text nodes of it. No name can become markup.

use std::io::{self, BufWriter, Write};

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use flate2::Compression;
use flate2::write::GzEncoder;

const FRAME: &str = include_str!("page/frame.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPTS: [&str; 8] = [
    include_str!("page/code.js"),
    include_str!("page/layout.js"),
    include_str!("page/picture.js"),
    include_str!("page/passes.js"),
    include_str!("page/cost.js"),
    include_str!("page/search.js"),
    include_str!("page/address.js"),
    include_str!("page/main.js"),
];

pub fn write(data: &serde_json::Value, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{FRAME}<style>\n{STYLE}</style>\n<script id=\"data\" type=\"text/plain\">")?;
    let encoded = EncoderWriter::new(&mut *out, &STANDARD);
    let mut compressed = BufWriter::new(GzEncoder::new(encoded, Compression::new(4)));
    serde_json::to_writer(&mut compressed, data)?;
    compressed.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?.finish()?;
    write!(out, "</script>\n<script type=\"module\">\n{}</script>\n", SCRIPTS.join("\n"))
}
