;; Written by hand. It has every import, calls each of tensorpen_v1, and uses all that a signature can say.
(module
  (import "tensorpen_v1" "arg_count" (func $arg_count (param i32) (result i32)))
  (import "tensorpen_v1" "arg" (func $arg (param i32 i32) (result i64)))
  (import "tensorpen_v1" "attr" (func $attr (param i32 i32 i32) (result i32)))
  (import "tensorpen_v1" "result" (func $result (param i64)))
  (import "tensorpen_v1" "fail" (func $fail (param i32 i32)))
  (import "tensorpen_v1" "panic" (func $panic (param i32 i32 i32 i32)))
  (import "tensorpen_v1" "tensor_info" (func $tensor_info (param i64 i32 i32 i32) (result i32)))
  (import "tensorpen_v1" "tensor_read" (func $tensor_read (param i64 i64 i32 i32)))
  (import "tensorpen_v1" "tensor_from" (func $tensor_from (param i32 i32 i32 i32 i32 i32) (result i64)))
  (import "tensorpen_v1" "tensor_new" (func $tensor_new (param i32 i32 i32) (result i64)))
  (import "tensorpen_v1" "tensor_write" (func $tensor_write (param i64 i64 i32 i32)))
  (import "tensorpen_v1" "tensor_load" (func $tensor_load (param i64 i32 i32) (result i32)))
  (import "tensorpen_v1" "drop" (func $drop (param i64)))
  (import "tensorpen_v1" "region_alloc" (func $region_alloc (param i32 i32) (result i32)))
  (import "tensorpen_v1" "region_free" (func $region_free (param i32)))
  (import "tensorpen_v1" "thread_count" (func $thread_count (result i32)))
  (import "tensorpen_v1" "parallel_for" (func $parallel_for (param i32 i32)))
  (import "tensorpen_v1" "has_native_matmul" (func $has_native_matmul (result i32)))
  (import "tensorpen_v1" "native_matmul" (func $native_matmul (param i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)))
  (import "tensorpen_v1" "device_count" (func $device_count (result i32)))
  (import "tensorpen_v1" "device_current" (func $device_current (result i32)))
  (import "tensorpen_v1" "device_name" (func $device_name (param i32 i32 i32) (result i32)))
  (import "tensorpen_v1" "call_new" (func $call_new (param i32 i32) (result i64)))
  (import "tensorpen_v1" "call_arg" (func $call_arg (param i64 i32 i32 i64)))
  (import "tensorpen_v1" "call_attr" (func $call_attr (param i64 i32 i32 i32 i32 i32)))
  (import "tensorpen_v1" "call_start" (func $call_start (param i64 i32 i32)))
  (import "tensorpen_v1" "call_result" (func $call_result (param i64 i32) (result i64)))
  (import "tensorpen_v1" "wait" (func $wait (param i64) (result i32)))
  (import "tensorpen_v1" "call_result_count" (func $call_result_count (param i64) (result i32)))
  (import "tensorpen_v1" "error_text" (func $error_text (param i64 i32 i32) (result i32)))
  (import "tensorpen_v1" "error_raise" (func $error_raise (param i64)))
  (import "tensorpen_v1" "variable_new" (func $variable_new (param i64) (result i64)))
  (import "tensorpen_v1" "variable_read" (func $variable_read (param i64) (result i64)))
  (import "tensorpen_v1" "variable_rows" (func $variable_rows (param i64 i64) (result i64)))
  (import "tensorpen_v1" "variable_assign" (func $variable_assign (param i64 i64)))
  (import "tensorpen_v1" "variable_add" (func $variable_add (param i64 i64)))
  (import "tensorpen_v1" "variable_scatter_add" (func $variable_scatter_add (param i64 i64 i64)))
  (import "wasi_snapshot_preview1" "args_get" (func $args_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "args_sizes_get" (func $args_sizes_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_get" (func $environ_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_sizes_get" (func $environ_sizes_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "clock_res_get" (func $clock_res_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "clock_time_get" (func $clock_time_get (param i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_advise" (func $fd_advise (param i32 i64 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_allocate" (func $fd_allocate (param i32 i64 i64) (result i32)))
  (import "wasi_snapshot_preview1" "fd_close" (func $fd_close (param i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_datasync" (func $fd_datasync (param i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_fdstat_get" (func $fd_fdstat_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_fdstat_set_flags" (func $fd_fdstat_set_flags (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_fdstat_set_rights" (func $fd_fdstat_set_rights (param i32 i64 i64) (result i32)))
  (import "wasi_snapshot_preview1" "fd_filestat_get" (func $fd_filestat_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_filestat_set_size" (func $fd_filestat_set_size (param i32 i64) (result i32)))
  (import "wasi_snapshot_preview1" "fd_filestat_set_times" (func $fd_filestat_set_times (param i32 i64 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_pread" (func $fd_pread (param i32 i32 i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_prestat_get" (func $fd_prestat_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_prestat_dir_name" (func $fd_prestat_dir_name (param i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_pwrite" (func $fd_pwrite (param i32 i32 i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_readdir" (func $fd_readdir (param i32 i32 i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_renumber" (func $fd_renumber (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_seek" (func $fd_seek (param i32 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_sync" (func $fd_sync (param i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_tell" (func $fd_tell (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_create_directory" (func $path_create_directory (param i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_filestat_get" (func $path_filestat_get (param i32 i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_filestat_set_times" (func $path_filestat_set_times (param i32 i32 i32 i32 i64 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_link" (func $path_link (param i32 i32 i32 i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open" (func $path_open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_readlink" (func $path_readlink (param i32 i32 i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_remove_directory" (func $path_remove_directory (param i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_rename" (func $path_rename (param i32 i32 i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_symlink" (func $path_symlink (param i32 i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_unlink_file" (func $path_unlink_file (param i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll_oneoff (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $proc_exit (param i32)))
  (import "wasi_snapshot_preview1" "proc_raise" (func $proc_raise (param i32) (result i32)))
  (import "wasi_snapshot_preview1" "sched_yield" (func $sched_yield (result i32)))
  (import "wasi_snapshot_preview1" "random_get" (func $random_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "sock_accept" (func $sock_accept (param i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "sock_recv" (func $sock_recv (param i32 i32 i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "sock_send" (func $sock_send (param i32 i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "sock_shutdown" (func $sock_shutdown (param i32 i32) (result i32)))

  (memory (export "memory") 1)
  (global (export "__stack_pointer") (mut i32) (i32.const 65536))
  (global $started (mut i64) (i64.const 0))
  (data (i32.const 100) "give")
  (data (i32.const 110) "status")
  (data (i32.const 120) "no way")
  (data (i32.const 130) "abi.wat:1")
  (data (i32.const 140) "made")

  (func (export "_initialize") (global.set $started (i64.const 40)))

  (func $vector (param $dtype i32) (param $ptr i32) (param $items i32) (param $bytes i32)
    (i64.store (i32.const 0) (i64.extend_i32_u (local.get $items)))
    (return_call $result (call $tensor_from (local.get $dtype) (i32.const 0) (i32.const 1) (local.get $ptr) (local.get $bytes) (i32.const 0))))
  (func $ints (param $ptr i32) (param $items i32)
    (call $vector (i32.const 7) (local.get $ptr) (local.get $items) (i32.shl (local.get $items) (i32.const 3))))
  (func $bytes (param $ptr i32) (param $len i32) (call $vector (i32.const 2) (local.get $ptr) (local.get $len) (local.get $len)))
  (func $put (param $index i32) (param $value i32)
    (i64.store offset=1024 (i32.shl (local.get $index) (i32.const 3)) (i64.extend_i32_s (local.get $value))))
  (func $param (param $index i32) (result i64) (call $arg (local.get $index) (i32.const 0)))

  (@custom "tensorpen"
    "{\"abi\": 1, \"name\": \"declared\", \"doc\": \"Gives `x` back, with what else it was given.\", "
    "\"role\": \"function\", \"later\": 1, \"required\": [\"dtypes\"], \"params\": [{\"name\": \"x\", \"dtype\": "
    "\"T\", \"shape\": \"[batch..., n, 2, _]\", \"kind\": \"tensor\", \"required\": [\"shape\"]}, {\"name\": "
    "\"like\", \"dtype\": \"U\", \"shape\": \"[..., n]\"}, {\"name\": \"scalar\", \"dtype\": \"i64\", \"shape\": "
    "\"[]\", \"optional\": true}, {\"name\": \"more\", \"dtype\": \"any\", \"shape\": \"*\", \"list\": true}, "
    "{\"name\": \"loose\", \"shape\": \"[_..., 1]\", \"optional\": true, \"later\": []}, {\"name\": \"note\", "
    "\"kind\": \"text\"}, {\"name\": \"blob\", \"shape\": \"[n]\", \"kind\": \"bytes\"}], \"attrs\": [{\"name\": "
    "\"count\", \"type\": \"int\", \"required\": [\"type\"]}, {\"name\": \"rate\", \"type\": \"float\", "
    "\"default\": 0.5}, {\"name\": \"exact\", \"type\": \"bool\", \"default\": true}, {\"name\": \"mode\", "
    "\"type\": \"string\", \"default\": \"up\"}, {\"name\": \"axes\", \"type\": \"ints\", \"default\": [1, -2]}, "
    "{\"name\": \"bounds\", \"type\": \"floats\", \"default\": [\"-inf\", 2, \"inf\", \"nan\"]}, {\"name\": "
    "\"mask\", \"type\": \"bools\", \"default\": [false, true]}, {\"name\": \"names\", \"type\": \"strings\", "
    "\"default\": [\"a\", \"bc\"]}, {\"name\": \"absent\", \"type\": \"int\", \"optional\": true}], \"results\": "
    "[{\"name\": \"y\", \"dtype\": \"T\", \"shape\": \"[batch..., n, 2, _]\", \"device\": \"CPU:1\"}, {\"name\": "
    "\"counts\", \"dtype\": \"i64\", \"shape\": \"[params]\"}, {\"name\": \"attrs\", \"kind\": \"bytes\", \"list\":"
    " true}], \"dtypes\": {\"T\": [\"i32\", \"i64\"]}}")
  (func (export "tensorpen:declared") (result i32) (local $i i32) (local $len i32)
    (call $result (call $param (i32.const 0)))
    (loop $params
      (call $put (local.get $i) (call $arg_count (local.get $i)))
      (br_if $params (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 7))))
    (call $ints (i32.const 1024) (i32.const 7))
    (local.set $i (i32.const 0))
    (loop $attrs
      (local.set $len (call $attr (local.get $i) (i32.const 1024) (i32.const 256)))
      (if (i32.ne (local.get $len) (i32.const -1)) (then (call $bytes (i32.const 1024) (local.get $len))))
      (br_if $attrs (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 9))))
    (i32.const 0))

  ;; The dtype's code, the rank and the first two sizes.
  (@custom "tensorpen"
    "{\"abi\": 1, \"name\": \"info\", \"params\": [{\"name\": \"x\"}], \"results\": [{\"name\": \"info\", "
    "\"dtype\": \"i64\"}]}")
  (func (export "tensorpen:info") (result i32)
    (memory.fill (i32.const 1024) (i32.const 0) (i32.const 32))
    (call $put (i32.const 1) (call $tensor_info (call $param (i32.const 0)) (i32.const 1024) (i32.const 1040) (i32.const 2)))
    (call $ints (i32.const 1024) (i32.const 4))
    (i32.const 0))

  ;; `shifted` is [0, 0, x1, x2], and `padded` is x and a zero.
  (@custom "tensorpen"
    "{\"abi\": 1, \"name\": \"copies\", \"params\": [{\"name\": \"x\", \"dtype\": \"i64\", \"shape\": \"[3]\"}], "
    "\"results\": [{\"name\": \"shifted\", \"dtype\": \"i64\"}, {\"name\": \"padded\", \"dtype\": \"i64\"}]}")
  (func (export "tensorpen:copies") (result i32) (local $draft i64) (local $loaded i32) (local $region i32)
    (i64.store (i32.const 0) (i64.const 4))
    (local.set $draft (call $tensor_new (i32.const 7) (i32.const 0) (i32.const 1)))
    (call $tensor_read (call $param (i32.const 0)) (i64.const 8) (i32.const 1024) (i32.const 16))
    (call $tensor_write (local.get $draft) (i64.const 16) (i32.const 1024) (i32.const 16))
    (call $result (local.get $draft))
    (local.set $loaded (call $tensor_load (call $param (i32.const 0)) (i32.const 1) (i32.const 8)))
    (call $drop (call $param (i32.const 0)))
    (local.set $region (call $region_alloc (i32.const 32) (i32.const 1)))
    (memory.copy (local.get $region) (local.get $loaded) (i32.const 24))
    (call $region_free (local.get $loaded))
    (call $result (call $tensor_from (i32.const 7) (i32.const 0) (i32.const 1) (local.get $region) (i32.const 32) (i32.const 1)))
    (i32.const 0))

  (@custom "tensorpen"
    "{\"abi\": 1, \"name\": \"squares\", \"results\": [{\"name\": \"squares\", \"dtype\": \"i64\"}, {\"name\": "
    "\"threads\", \"dtype\": \"i64\"}]}")
  (func (export "tensorpen_task") (param $context i32) (param $task i32) (param $thread i32) (local $lanes v128)
    (local.set $lanes (f64x2.splat (f64.convert_i32_u (local.get $task))))
    (i64.store (i32.add (local.get $context) (i32.shl (local.get $task) (i32.const 3)))
      (i64.trunc_f64_s (f64x2.extract_lane 1 (f64x2.relaxed_madd (local.get $lanes) (local.get $lanes) (v128.const f64x2 0 0))))))
  (func (export "tensorpen:squares") (result i32)
    (call $parallel_for (i32.const 2048) (i32.const 4))
    (call $ints (i32.const 2048) (i32.const 4))
    (call $put (i32.const 0) (call $thread_count))
    (call $ints (i32.const 1024) (i32.const 1))
    (i32.const 0))

  ;; a @ b.T, twice over.
  (@custom "tensorpen"
    "{\"abi\": 1, \"name\": \"product\", \"params\": [{\"name\": \"a\", \"dtype\": \"f32\", \"shape\": \"[2, 2]\"},"
    " {\"name\": \"b\", \"dtype\": \"f32\", \"shape\": \"[2, 2]\"}], \"results\": [{\"name\": \"y\", \"dtype\": "
    "\"f32\", \"shape\": \"[4]\"}]}")
  (func (export "tensorpen:product") (result i32)
    (if (i32.eqz (call $has_native_matmul)) (then (call $fail (i32.const 120) (i32.const 6)) (return (i32.const 1))))
    (call $tensor_read (call $param (i32.const 0)) (i64.const 0) (i32.const 1024) (i32.const 16))
    (call $tensor_read (call $param (i32.const 1)) (i64.const 0) (i32.const 1040) (i32.const 16))
    (call $native_matmul (i32.const 2) (i32.const 2) (i32.const 2) (i32.const 1024) (i32.const 2) (i32.const 1) (i32.const 1040) (i32.const 1) (i32.const 2) (i32.const 1056) (i32.const 2) (i32.const 0))
    (call $native_matmul (i32.const 2) (i32.const 2) (i32.const 2) (i32.const 1024) (i32.const 2) (i32.const 1) (i32.const 1040) (i32.const 1) (i32.const 2) (i32.const 1056) (i32.const 2) (i32.const 1))
    (call $vector (i32.const 1) (i32.const 1056) (i32.const 4) (i32.const 16))
    (i32.const 0))

  ;; `give` returns `x` for the status 0, panics for 3, and otherwise returns the status.
  ;; `nested` calls it on the last device, and prints and raises its error.
  (@custom "tensorpen"
    "{\"abi\": 1, \"name\": \"give\", \"params\": [{\"name\": \"x\"}], \"attrs\": [{\"name\": \"status\", \"type\":"
    " \"int\"}], \"results\": [{\"name\": \"y\"}]}\00"
    "{\"abi\": 1, \"name\": \"nested\", \"params\": [{\"name\": \"x\"}], \"attrs\": [{\"name\": \"status\", "
    "\"type\": \"int\", \"default\": 0}], \"results\": [{\"name\": \"y\"}, {\"name\": \"facts\", \"dtype\": "
    "\"i64\"}, {\"name\": \"device\", \"kind\": \"text\"}], \"callees\": [\"give\"]}\00")
  (func (export "tensorpen:give") (result i32) (local $status i32)
    (drop (call $attr (i32.const 0) (i32.const 8) (i32.const 8)))
    (local.set $status (i32.load (i32.const 8)))
    (if (i32.eq (local.get $status) (i32.const 3)) (then (call $panic (i32.const 120) (i32.const 6) (i32.const 130) (i32.const 9))))
    (if (local.get $status) (then (call $fail (i32.const 120) (i32.const 6))) (else (call $result (call $param (i32.const 0)))))
    (local.get $status))
  (func (export "tensorpen:nested") (result i32) (local $call i64) (local $y i64) (local $len i32) (local $status i32)
    (local.set $len (call $device_name (i32.sub (call $device_count) (i32.const 1)) (i32.const 2048) (i32.const 256)))
    (local.set $call (call $call_new (i32.const 100) (i32.const 4)))
    (call $call_arg (local.get $call) (i32.const 0) (i32.const 0) (call $param (i32.const 0)))
    (call $call_attr (local.get $call) (i32.const 110) (i32.const 6) (i32.const 1) (i32.const 8) (call $attr (i32.const 0) (i32.const 8) (i32.const 8)))
    (call $call_start (local.get $call) (i32.const 2048) (local.get $len))
    (local.set $y (call $call_result (local.get $call) (i32.const 0)))
    (if (local.tee $status (call $wait (local.get $call)))
      (then
        (i32.store (i32.const 16) (i32.const 4096))
        (i32.store (i32.const 20) (call $error_text (local.get $call) (i32.const 4096) (i32.const 4096)))
        (drop (call $fd_write (i32.const 1) (i32.const 16) (i32.const 1) (i32.const 24)))
        (call $error_raise (local.get $call))
        (return (local.get $status))))
    (call $put (i32.const 0) (call $wait (local.get $y)))
    (call $put (i32.const 1) (call $call_result_count (local.get $call)))
    (call $put (i32.const 2) (i32.sub (call $device_count) (call $device_current)))
    (call $result (local.get $y))
    (call $ints (i32.const 1024) (i32.const 3))
    (call $bytes (i32.const 2048) (local.get $len))
    (i32.const 0))

  ;; Adds `source` to `sum` and to `kept`, and its `rows` to `sum` once more.
  (@custom "tensorpen"
    "{\"abi\": 1, \"name\": \"variables\", \"params\": [{\"name\": \"source\", \"dtype\": \"i64\", \"shape\": "
    "\"[n]\", \"kind\": \"variable\"}, {\"name\": \"sum\", \"dtype\": \"i64\", \"shape\": \"[n]\", \"kind\": "
    "\"variable\", \"access\": \"accumulate\"}, {\"name\": \"kept\", \"dtype\": \"i64\", \"shape\": \"[n]\", "
    "\"kind\": \"variable\", \"access\": \"mut\"}, {\"name\": \"rows\", \"dtype\": \"i64\"}], \"results\": "
    "[{\"name\": \"picked\", \"dtype\": \"i64\"}]}")
  (func (export "tensorpen:variables") (result i32) (local $picked i64) (local $source i64) (local $own i64)
    (local.set $source (call $variable_read (call $param (i32.const 0))))
    (local.set $picked (call $variable_rows (call $param (i32.const 0)) (call $param (i32.const 3))))
    (call $variable_scatter_add (call $param (i32.const 1)) (call $param (i32.const 3)) (local.get $picked))
    (call $variable_add (call $param (i32.const 1)) (local.get $source))
    (local.set $own (call $variable_new (call $variable_read (call $param (i32.const 2)))))
    (call $variable_add (local.get $own) (local.get $source))
    (call $variable_assign (call $param (i32.const 2)) (call $variable_read (local.get $own)))
    (call $result (local.get $picked))
    (i32.const 0))

  ;; A model's runner. It gives its input, and [40 + the plan's first byte, the first weight].
  (@custom "tensorpen"
    "{\"abi\": 1, \"name\": \"open\", \"role\": \"init\", \"params\": [{\"name\": \"_plan\", \"kind\": \"bytes\"}, "
    "{\"name\": \"_weights\", \"dtype\": \"u64\"}], \"attrs\": [{\"name\": \"_interface\", \"type\": "
    "\"string\"}]}\n"
    "{\"abi\": 1, \"name\": \"run\", \"init\": \"open\", \"params\": [{\"name\": \"inputs\", \"list\": true}], "
    "\"results\": [{\"name\": \"outputs\", \"list\": true}]}\n")
  (func (export "tensorpen:open") (result i32)
    (call $tensor_read (call $param (i32.const 0)) (i64.const 0) (i32.const 512) (i32.const 1))
    (i64.store (i32.const 512) (i64.add (i64.load8_u (i32.const 512)) (global.get $started)))
    (call $tensor_read (call $param (i32.const 1)) (i64.const 0) (i32.const 520) (i32.const 8))
    (i32.const 0))
  (func (export "tensorpen:run") (result i32)
    (call $result (call $param (i32.const 0)))
    (call $ints (i32.const 512) (i32.const 2))
    (i32.const 0))

  ;; Names each granted folder, and tries to make the folder `made` in it.
  (@custom "tensorpen"
    "{\"abi\": 1, \"name\": \"folders\", \"results\": [{\"name\": \"names\", \"kind\": \"text\", \"list\": "
    "true}]}")
  (func (export "tensorpen:folders") (result i32) (local $fd i32)
    (local.set $fd (i32.const 3))
    (loop $next
      (if (call $fd_prestat_get (local.get $fd) (i32.const 16)) (then (return (i32.const 0))))
      (drop (call $fd_prestat_dir_name (local.get $fd) (i32.const 4096) (i32.load (i32.const 20))))
      (call $bytes (i32.const 4096) (i32.load (i32.const 20)))
      (drop (call $path_create_directory (local.get $fd) (i32.const 140) (i32.const 4)))
      (local.set $fd (i32.add (local.get $fd) (i32.const 1)))
      (br $next))
    (i32.const 0)))
