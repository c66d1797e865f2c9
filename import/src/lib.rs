//! Importers from model formats into the graph dialect.
