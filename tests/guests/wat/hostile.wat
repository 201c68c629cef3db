;; Functions that never end well, and `answer`, which shows that the host still works.
(module
  (import "tensorpen_v1" "panic" (func $panic (param i32 i32 i32 i32)))
  (import "tensorpen_v1" "result" (func $result (param i64)))
  (import "tensorpen_v1" "tensor_new" (func $tensor_new (param i32 i32 i32) (result i64)))
  (import "tensorpen_v1" "tensor_from" (func $tensor_from (param i32 i32 i32 i32 i32 i32) (result i64)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll_oneoff (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 2)
  (table $table 1 funcref)
  (data (i32.const 256) "out of ideas" "lib.rs:7:9")

  (@custom "tensorpen" "{\"abi\": 1, \"name\": \"answer\", \"results\": [{\"name\": \"y\"}]}")
  (func (export "tensorpen:answer") (result i32)
    (i64.store (i32.const 0) (i64.const 424242))
    (call $result
      (call $tensor_from (i32.const 7) (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 8) (i32.const 0)))
    (i32.const 0))

  (@custom "tensorpen" "{\"abi\": 1, \"name\": \"spin\"}")
  (func (export "tensorpen:spin") (result i32)
    (loop $again (br $again))
    (i32.const 0))

  (@custom "tensorpen" "{\"abi\": 1, \"name\": \"spin_by_tail_calls\"}")
  (func $tail (export "tensorpen:spin_by_tail_calls") (result i32)
    (return_call $tail))

  (@custom "tensorpen" "{\"abi\": 1, \"name\": \"sleep\"}")
  (func (export "tensorpen:sleep") (result i32)
    (i32.store (i32.const 80) (i32.const 1))
    (i64.store (i32.const 88) (i64.const 60_000_000_000))
    (call $poll_oneoff (i32.const 64) (i32.const 112) (i32.const 1) (i32.const 40)))

  (@custom "tensorpen" "{\"abi\": 1, \"name\": \"recurse\"}")
  (func $deeper (export "tensorpen:recurse") (result i32)
    (i32.add (call $deeper) (i32.const 1)))

  (@custom "tensorpen" "{\"abi\": 1, \"name\": \"grow\"}")
  (func (export "tensorpen:grow") (result i32)
    (loop $again (br_if $again (i32.ne (memory.grow (i32.const 16)) (i32.const -1))))
    (unreachable))

  (@custom "tensorpen" "{\"abi\": 1, \"name\": \"grow_table\"}")
  (func (export "tensorpen:grow_table") (result i32)
    (loop $again (br_if $again (i32.ne (table.grow $table (ref.null func) (i32.const 1000)) (i32.const -1))))
    (unreachable))

  (@custom "tensorpen" "{\"abi\": 1, \"name\": \"hoard\"}")
  (func (export "tensorpen:hoard") (result i32)
    (i64.store (i32.const 0) (i64.const 0x10000))
    (loop $again
      (drop (call $tensor_new (i32.const 2) (i32.const 0) (i32.const 1)))
      (br $again))
    (i32.const 0))

  (@custom "tensorpen" "{\"abi\": 1, \"name\": \"flood\"}")
  (func (export "tensorpen:flood") (result i32)
    (memory.fill (i32.const 0x10000) (i32.const 0x2e) (i32.const 0x10000))
    (i64.store (i32.const 0) (i64.const 0x10000_0001_0000))
    (loop $again
      (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
      (br $again))
    (i32.const 0))

  (@custom "tensorpen" "{\"abi\": 1, \"name\": \"panic\"}")
  (func $give_up
    (call $panic (i32.const 256) (i32.const 12) (i32.const 268) (i32.const 10)))
  (func $try_once (export "tensorpen:panic") (result i32)
    (call $give_up)
    (i32.const 0))

  (@custom "tensorpen" "{\"abi\": 1, \"name\": \"wild_store\"}")
  (func (export "tensorpen:wild_store") (result i32)
    (i32.store offset=0xffff_fff0 (i32.const -4) (i32.const 1))
    (i32.const 0)))
