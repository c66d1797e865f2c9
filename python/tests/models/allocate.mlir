// Asks for as many bytes as its input says.
func.func @main(%bytes: memref<i64>) -> memref<?xi8> {
  %word = memref.load %bytes[] : memref<i64>
  %size = arith.index_cast %word : i64 to index
  %memory = memref.alloc(%size) : memref<?xi8>
  return %memory : memref<?xi8>
}
