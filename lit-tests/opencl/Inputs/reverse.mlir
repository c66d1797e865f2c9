// Each group reverses its four elements, through its own memory.
!shared = memref<4xf32, #gpu.address_space<workgroup>>
module attributes {rt.target = "opencl"} {
  func.func private @reverse(%from: memref<8xf32>, %to: memref<8xf32>) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
        threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) workgroup(%shared : !shared) {
      %place = gpu.global_id x
      %own = memref.load %from[%place] : memref<8xf32>
      memref.store %own, %shared[%tx] : !shared
      %is_there = arith.cmpi slt, %tx, %sx : index
      scf.if %is_there {
        gpu.barrier
      }
      %mirror = arith.subi %c3, %tx : index
      %other = memref.load %shared[%mirror] : !shared
      memref.store %other, %to[%place] : memref<8xf32>
      gpu.terminator
    }
    return
  }
  memref.global "private" constant @numbers : memref<8xf32> = dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]>
  func.func @main() -> memref<8xf32> {
    %x = memref.get_global @numbers : memref<8xf32>
    %y = memref.alloc() : memref<8xf32>
    call @reverse(%x, %y) : (memref<8xf32>, memref<8xf32>) -> ()
    return %y : memref<8xf32>
  }
}
