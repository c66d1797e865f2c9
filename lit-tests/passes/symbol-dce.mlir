// RUN: rt-opt %s --allow-unregistered-dialect --symbol-dce | FileCheck %s --implicit-check-not=dead

// CHECK: @live_table
memref.global "private" constant @live_table : memref<1xi8> = dense_resource<live_weight>
memref.global "private" constant @dead_table : memref<1xi8> = dense_resource<dead_weight>

// CHECK: @live_callee
func.func private @live_callee() {
  %table = memref.get_global @live_table : memref<1xi8>
  return
}

// Symbols that only name each other are dead.
func.func private @dead_ping() {
  %table = memref.get_global @dead_table : memref<1xi8>
  call @dead_pong() : () -> ()
  return
}
func.func private @dead_pong() {
  call @dead_ping() : () -> ()
  return
}

// CHECK: func.func private @live_in_list()
// CHECK: func.func private @live_in_text()
func.func private @live_in_list()
func.func private @live_in_text()

// CHECK: module @inner
// CHECK-NEXT: func.func nested @live_nested()
// CHECK-NEXT: }
module @inner {
  func.func nested @live_nested()
  func.func nested @dead_nested()
  func.func private @live_callee()
}

// CHECK: func.func @public
func.func @public() {
  call @live_callee() : () -> ()
  "user.op"() {a = [{b = @live_in_list}], c = #user.ref<@live_in_text>, d = @inner::@live_nested} : () -> ()
  return
}

// CHECK: live_weight: "0x0100000001"
{-# dialect_resources: { builtin: { live_weight: "0x0100000001", dead_weight: "0x0100000002" } } #-}
