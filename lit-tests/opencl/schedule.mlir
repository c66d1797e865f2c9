// RUN: rt-opt %s --split-input-file --target opencl --lower-to=tloop --verify-roundtrip | FileCheck %s
// RUN: rt-opt %s --split-input-file --target mali --lower-to=tloop | FileCheck %s --check-prefix=MALI
// RUN: rt-opt %s --split-input-file --target opencl --lower-to=tloop --schedule-gpu=naive=true \
// RUN:   | FileCheck %s --check-prefix=NAIVE
// RUN: not rt-opt %s --split-input-file --schedule-gpu 2>&1 | FileCheck %s --check-prefix=CPU

// CPU: error[target::kind]: `--schedule-gpu` needs a GPU as the target

// A product gets a register tile, which is smaller on Mali, and four steps of its sum at a time.
// Where local memory is fast, its operands pass through that.
// CHECK-LABEL: @product
// CHECK: schedule = {group = [8, 16], lanes = 4 : i64, tile = [8, 8], vector = 1 : i64}
// CHECK-NEXT: tloop.reduce add {{.*}} {schedule = {stage = 16 : i64, tile = [4]}}
// CHECK: arith.select
// MALI-LABEL: @product
// MALI: schedule = {group = [4, 8], lanes = 4 : i64, tile = [{{[2-6]}}, {{4|8}}], vector = 1 : i64}
// MALI-NEXT: tloop.reduce add {{.*}} {schedule = {tile = [4]}}
// NAIVE-LABEL: @product
// NAIVE: schedule = {group = [8, 16], tile = [1, 1]}
// NAIVE-NEXT: tloop.reduce add {{.*}} {schedule = {tile = [1]}}
func.func @product(%a: tensor<512x64xf32>, %b: tensor<64x512xf32>) -> tensor<512x512xf32> {
  %c = graph.matmul %a, %b : tensor<512x512xf32>
  %y = graph.unary relu %c : tensor<512x512xf32>
  return %y : tensor<512x512xf32>
}

// -----

// Where local memory is fast, a group shares each row. Mali has enough rows to do without.
// CHECK-LABEL: @many_rows
// CHECK: tloop.reduce max {{.*}} {schedule = {group = [64], lanes = 64 : i64, tile = [64], vector = 0 : i64}}
// CHECK: tloop.reduce add {{.*}} {schedule = {group = [64], lanes = 64 : i64, tile = [64], vector = 0 : i64}}
// MALI-LABEL: @many_rows
// MALI: tloop.reduce max {{.*}} {schedule = {lanes = 4 : i64, tile = [4], vector = 0 : i64}}
func.func @many_rows(%x: tensor<4096x256xf32>) -> tensor<4096x256xf32> {
  %y = graph.softmax %x {axis = 1} : tensor<4096x256xf32>
  return %y : tensor<4096x256xf32>
}

// -----

// Eight results cannot occupy any device, so groups share them although the loads are strided.
// CHECK-LABEL: @few_columns
// CHECK: tloop.reduce add {{.*}} {schedule = {group = [64],
// MALI-LABEL: @few_columns
// MALI: tloop.reduce add {{.*}} {schedule = {group = [16], lanes = 64 : i64,
func.func @few_columns(%x: tensor<4096x8xf32>) -> tensor<1x8xf32> {
  %y = graph.reduce sum %x {axes = [0], keep_dims = true} : tensor<1x8xf32>
  return %y : tensor<1x8xf32>
}

// -----

// A team shares attention, also where a run may have a single query.
// CHECK-LABEL: @attention
// CHECK: schedule = {team = 64 : i64,
// MALI-LABEL: @attention
// MALI-NOT: team
func.func @attention(%q: tensor<2x?x16xf32, #graph.dims<2, N, 16>>, %k: tensor<2x100x16xf32>) -> tensor<2x?x16xf32> {
  %y = graph.attention %q, %k, %k : tensor<2x?x16xf32>
  return %y : tensor<2x?x16xf32>
}
