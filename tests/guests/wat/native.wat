;; Tells whether the host offers its matrix product.
(module
  (import "tensorpen_v1" "has_native_matmul" (func $has_native_matmul (result i32)))
  (import "tensorpen_v1" "tensor_from" (func $tensor_from (param i32 i32 i32 i32 i32 i32) (result i64)))
  (import "tensorpen_v1" "result" (func $result (param i64)))
  (memory (export "memory") 1)
  (@custom "tensorpen" "{\"abi\": 1, \"name\": \"is_on\", \"results\": [{\"name\": \"is_on\"}]}")
  (func (export "tensorpen:is_on") (result i32)
    (i32.store8 (i32.const 0) (call $has_native_matmul))
    (call $result
      (call $tensor_from (i32.const 9) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 0)))
    (i32.const 0)))
