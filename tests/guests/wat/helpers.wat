;; What generated guests share. These functions use the first 256 bytes of the memory.

;; A value of the first parameter.
(func $x (param $index i32) (result i64)
  (call $arg (i32.const 0) (local.get $index)))

;; The first attribute, an int.
(func $n (result i64)
  (drop (call $attr (i32.const 0) (i32.const 0) (i32.const 8)))
  (i64.load (i32.const 0)))

;; The first dimension of a tensor.
(func $len (param $id i64) (result i32)
  (drop (call $tensor_info (local.get $id) (i32.const 0) (i32.const 8) (i32.const 1)))
  (i32.load (i32.const 8)))

;; The address of the shape [size].
(func $vector (param $size i64) (result i32)
  (i64.store (i32.const 16) (local.get $size))
  (i32.const 16))

;; A draft of this many bytes.
(func $draft (param $size i64) (result i64)
  (call $tensor_new (i32.const 2) (call $vector (local.get $size)) (i32.const 1)))

;; Makes these bytes the next result.
(func $give (param $ptr i32) (param $len i32) (param $flags i32)
  (call $result
    (call $tensor_from (i32.const 2) (call $vector (i64.extend_i32_u (local.get $len))) (i32.const 1)
      (local.get $ptr) (local.get $len) (local.get $flags))))

;; Makes an i64 scalar the next result.
(func $give_i64 (param $value i64)
  (i64.store (i32.const 24) (local.get $value))
  (call $result
    (call $tensor_from (i32.const 7) (i32.const 0) (i32.const 0) (i32.const 24) (i32.const 8) (i32.const 0))))

(func $give_i32 (param $value i32)
  (call $give_i64 (i64.extend_i32_s (local.get $value))))

;; The address of a list of one buffer.
(func $buffer (param $ptr i32) (param $len i32) (result i32)
  (i32.store (i32.const 32) (local.get $ptr))
  (i32.store (i32.const 36) (local.get $len))
  (i32.const 32))

(func $print (param $fd i32) (param $ptr i32) (param $len i32)
  (drop (call $fd_write (local.get $fd) (call $buffer (local.get $ptr) (local.get $len)) (i32.const 1) (i32.const 40))))

(func $sleep (param $milliseconds i64)
  (memory.fill (i32.const 64) (i32.const 0) (i32.const 48))
  (i32.store (i32.const 80) (i32.const 1))
  (i64.store (i32.const 88) (i64.mul (local.get $milliseconds) (i64.const 1_000_000)))
  (drop (call $poll_oneoff (i32.const 64) (i32.const 112) (i32.const 1) (i32.const 40))))

;; Opens a path in the first granted folder, following links. Gives the descriptor, or minus the error.
;; Flags: 1 creates and 8 truncates. Rights: 2 reads and 64 writes.
(func $open (param $ptr i32) (param $len i32) (param $flags i32) (param $rights i64) (result i32)
  (local $error i32)
  (local.set $error
    (call $path_open (i32.const 3) (i32.const 1) (local.get $ptr) (local.get $len) (local.get $flags)
      (local.get $rights) (i64.const 0) (i32.const 0) (i32.const 44)))
  (select (i32.sub (i32.const 0) (local.get $error)) (i32.load (i32.const 44)) (local.get $error)))

;; Creates the file whose name is the digit of the first attribute.
(func $arrive
  (i64.store8 (i32.const 48) (i64.add (call $n) (i64.const 0x30)))
  (drop (call $fd_close (call $open (i32.const 48) (i32.const 1) (i32.const 1) (i64.const 64)))))

;; Arrives, and sleeps until the file `go` exists.
(func $gate
  (local $fd i32)
  (call $arrive)
  (i32.store16 (i32.const 48) (i32.const 0x6f67))
  (loop $again
    (call $sleep (i64.const 2))
    (local.set $fd (call $open (i32.const 48) (i32.const 2) (i32.const 0) (i64.const 2)))
    (br_if $again (i32.lt_s (local.get $fd) (i32.const 0))))
  (drop (call $fd_close (local.get $fd))))
