// RUN: rt-opt %s --lower-to=llvm --target x86-64-v3 -o %t.ll
// RUN: FileCheck %s < %t.ll
// RUN: opt -passes=verify -disable-output %t.ll
// RUN: rt-opt %s --lower-to=llvm --target aarch64 | llc -o - | FileCheck %s --check-prefix=ARM

// CHECK-LABEL: @rt.activations(
// CHECK-NOT:     {{@llvm.exp|@llvm.log|@llvm.tanh|@erff|extractelement}}
// CHECK:         ret
// ARM-LABEL: rt.activations:
// ARM:         fmla v{{[0-9]+}}.4s
func.func @activations(%x: vector<8xf32>) -> vector<8xf32> {
  %a = math.exp %x : vector<8xf32>
  %b = math.log %a : vector<8xf32>
  %c = math.tanh %b : vector<8xf32>
  %d = math.erf %c : vector<8xf32>
  return %d : vector<8xf32>
}

// A function may share its name with the part of libm that it calls.
// CHECK-LABEL: @rt.erfcf(
// CHECK:         call float @erfcf(
func.func @erfcf(%x: f32) -> f32 {
  %y = math.erfc %x : f32
  return %y : f32
}

// A divisor that could trap is replaced, and a constant one needs no such care.
// CHECK-LABEL: @rt.divide(
// CHECK:         %[[SAFE:.*]] = select i1 %{{.*}}, i32 1, i32 %1
// CHECK:         sdiv i32 %0, %[[SAFE]]
// CHECK:         udiv i32 %0, 7
func.func @divide(%a: i32, %b: i32) -> (i32, i32) {
  %seven = arith.constant 7 : i32
  %any = arith.divsi %a, %b : i32
  %known = arith.divui %a, %seven : i32
  return %any, %known : i32, i32
}

// CHECK-LABEL: @rt.flags(
// CHECK:         add nsw i64
// CHECK:         add i32
// CHECK:         fmul nnan contract float
func.func @flags(%i: index, %n: i32, %x: f32) -> (index, i32, f32) {
  %j = arith.addi %i, %i : index
  %m = arith.addi %n, %n : i32
  %y = arith.mulf %x, %x fastmath<nnan,contract> : f32
  return %j, %m, %y : index, i32, f32
}

// The start of a masked access may lie outside its memref.
// CHECK-LABEL: @rt.tail(ptr %host, { ptr, i64 } %0,
// CHECK:         %[[START:.*]] = getelementptr float
// CHECK:         call <8 x float> @llvm.masked.load.v8f32.p0(ptr align 4 %[[START]]
func.func @tail(%data: memref<?xf32>, %i: index, %left: index) -> vector<8xf32> {
  %zeros = arith.constant dense<0.0> : vector<8xf32>
  %mask = vector.create_mask %left : vector<8xi1>
  %x = vector.maskedload %data[%i], %mask, %zeros : memref<?xf32>, vector<8xi1>, vector<8xf32> into vector<8xf32>
  return %x : vector<8xf32>
}

// CHECK-LABEL: define i32 @rt.check(
// CHECK-NOT:     abort
// CHECK:         select i1 %0, i32 0, i32 {{[1-9]}}
func.func @check(%holds: i1) {
  cf.assert %holds, "it does not"
  return
}
