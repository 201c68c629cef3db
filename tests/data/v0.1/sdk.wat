(module
(type (;0;) (func (param i32 i32 i32) (result i32)))
(type (;1;) (func (param i32 i32 i32)))
(type (;2;) (func (param i32 i32 i32 i32)))
(type (;3;) (func (result i32)))
(type (;4;) (func (param i32) (result i32)))
(type (;5;) (func (param i32 i32) (result i32)))
(type (;6;) (func (param i32 i32)))
(type (;7;) (func (param i32)))
(type (;8;) (func (param i64 i64)))
(type (;9;) (func (param i32 i32) (result i64)))
(type (;10;) (func (param i64 i32 i32 i32) (result i32)))
(type (;11;) (func (param i64 i32 i32) (result i32)))
(type (;12;) (func (param i64 i64 i32 i32)))
(type (;13;) (func (param i64)))
(type (;14;) (func (param i32 i32 i32 i32 i32 i32) (result i64)))
(type (;15;) (func (param i32 i32 i32 i32 i32)))
(type (;16;) (func (param i32 i32 i32 i32 i32) (result i64)))
(type (;17;) (func (param i64 i64) (result i64)))
(type (;18;) (func (param i32 i32 i32 i32) (result i32)))
(type (;19;) (func))
(type (;20;) (func (param i32 i32 i32 i32 i32) (result i32)))
(import "tensorpen_v1" "thread_count" (func (;0;) (type 3)))
(import "tensorpen_v1" "parallel_for" (func (;1;) (type 6)))
(import "tensorpen_v1" "variable_add" (func (;2;) (type 8)))
(import "tensorpen_v1" "arg" (func (;3;) (type 9)))
(import "tensorpen_v1" "tensor_info" (func (;4;) (type 10)))
(import "tensorpen_v1" "tensor_load" (func (;5;) (type 11)))
(import "tensorpen_v1" "tensor_read" (func (;6;) (type 12)))
(import "tensorpen_v1" "result" (func (;7;) (type 13)))
(import "tensorpen_v1" "region_alloc" (func (;8;) (type 5)))
(import "tensorpen_v1" "panic" (func (;9;) (type 2)))
(import "tensorpen_v1" "region_free" (func (;10;) (type 7)))
(import "tensorpen_v1" "tensor_from" (func (;11;) (type 14)))
(import "tensorpen_v1" "drop" (func (;12;) (type 13)))
(import "tensorpen_v1" "fail" (func (;13;) (type 6)))
(import "tensorpen_v1" "attr" (func (;14;) (type 0)))
(table (;0;) 44 44 funcref)
(memory (;0;) 18)
(global (;0;) (mut i32) i32.const 1048576)
(global (;1;) i32 i32.const 1134004)
(global (;2;) i32 i32.const 1134016)
(export "memory" (memory 0))
(export "__stack_pointer" (global 0))
(export "tensorpen:affine" (func 68))
(export "tensorpen:load" (func 70))
(export "tensorpen_task" (func 149))
(export "__data_end" (global 1))
(export "__heap_base" (global 2))
(elem (;0;) (i32.const 1) func 19 44 56 26 35 43 73 147 83 25 15 75 130 65 63 78 79 80 103 105 106 107 108 109 110 111 97 98 99 100 92 93 104 141 142 143 144 140 146 132 133 131 150)
(func (;15;) (type 3) (result i32)
(local i32 i32 i32 i64)
global.get 0
i32.const 112
i32.sub
local.tee 0
global.set 0
local.get 0
i32.const 16
i32.add
i32.const 1048576
i32.const 6
call 16
block ;; label = @1
block ;; label = @2
block ;; label = @3
local.get 0
i32.load8_u offset=16
local.tee 1
i32.const 2
i32.ne
br_if 0 (;@3;)
local.get 0
i32.load offset=20
local.set 1
br 1 (;@2;)
end
local.get 0
local.get 0
i32.load8_u offset=19
i32.store8 offset=63
local.get 0
local.get 0
i32.load16_u offset=17 align=1
i32.store16 offset=61 align=1
local.get 0
i32.load offset=20
local.set 2
local.get 0
i32.const 60
i32.add
i32.const 8
i32.add
local.get 0
i32.const 16
i32.add
i32.const 8
i32.add
i32.const 36
memory.copy
local.get 0
local.get 2
i32.store offset=64
local.get 0
local.get 1
i32.store8 offset=60
local.get 0
i32.const 8
i32.add
local.get 0
i32.const 88
i32.add
call 17
block ;; label = @3
block ;; label = @4
local.get 0
i32.load offset=12
local.tee 2
i32.const 1
i32.ne
br_if 0 (;@4;)
local.get 0
i32.load offset=8
i64.load
local.set 3
br 1 (;@3;)
end
local.get 0
local.get 0
i32.const 60
i32.add
call 18
local.get 0
local.get 0
i64.load
i64.store offset=104 align=4
local.get 0
i32.const 1
i32.store offset=20
local.get 0
local.get 0
i32.const 104
i32.add
i32.store offset=16
i32.const 1048685
local.get 0
i32.const 16
i32.add
call 20
local.set 1
end
local.get 0
i32.const 60
i32.add
call 21
local.get 2
i32.const 1
i32.ne
br_if 0 (;@2;)
i32.const 8
i32.const 8
call 22
local.tee 1
i32.eqz
br_if 1 (;@1;)
local.get 1
local.get 3
i64.store
local.get 1
call 23
i32.const 0
local.set 1
end
local.get 0
i32.const 112
i32.add
global.set 0
local.get 1
return
end
i32.const 8
i32.const 8
call 24
unreachable
)
(func (;16;) (type 1) (param i32 i32 i32)
(local i32 i64 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i64)
global.get 0
i32.const 240
i32.sub
local.tee 3
global.set 0
i32.const 0
i32.const 0
call 3
local.set 4
local.get 3
i32.const 0
i32.store offset=84
local.get 3
i32.const 88
i32.add
i32.const 0
i32.const 48
memory.fill
local.get 3
i32.const 0
i32.store offset=148
local.get 3
i64.const 34359738368
i64.store offset=140 align=4
block ;; label = @1
block ;; label = @2
local.get 4
local.get 3
i32.const 84
i32.add
local.get 3
i32.const 88
i32.add
i32.const 6
call 4
local.tee 5
i32.const 6
i32.gt_u
br_if 0 (;@2;)
i32.const 8
local.set 6
local.get 3
i32.const 88
i32.add
local.set 7
br 1 (;@1;)
end
local.get 3
i32.const 140
i32.add
local.get 5
call 47
local.get 4
local.get 3
i32.const 84
i32.add
local.get 3
i32.load offset=144
local.tee 7
local.get 3
i32.load offset=148
local.tee 5
call 4
drop
local.get 7
local.set 6
end
local.get 3
i32.load offset=84
call 48
i32.const 255
i32.and
call 49
local.set 8
local.get 3
local.get 7
i32.store offset=180
local.get 3
local.get 8
i32.store8 offset=179
local.get 3
local.get 5
i32.store offset=184
block ;; label = @1
block ;; label = @2
block ;; label = @3
block ;; label = @4
local.get 5
i32.const 6
i32.gt_u
br_if 0 (;@4;)
i32.const 0
local.set 9
local.get 3
i32.const 216
i32.add
local.set 10
block ;; label = @5
loop ;; label = @6
local.get 9
i32.const 6
i32.eq
br_if 1 (;@5;)
i32.const 0
local.set 11
block ;; label = @7
local.get 9
local.get 5
i32.ge_u
br_if 0 (;@7;)
local.get 7
local.get 5
local.get 9
call 50
local.set 11
end
local.get 10
local.get 11
i32.store
local.get 10
i32.const 4
i32.add
local.set 10
local.get 9
i32.const 1
i32.add
local.set 9
br 0 (;@6;)
end
end
local.get 3
local.get 5
i32.store8 offset=189
local.get 3
local.get 3
i64.load offset=216 align=4
i64.store offset=192 align=4
local.get 3
local.get 3
v128.load offset=224 align=4
v128.store offset=200 align=4
i32.const 0
local.set 12
br 1 (;@3;)
end
local.get 3
i32.const 8
i32.add
local.get 5
i32.const 4
i32.const 4
call 51
i32.const 0
local.set 9
local.get 3
i32.const 0
i32.store offset=196
local.get 3
local.get 3
i32.load offset=12
local.tee 11
i32.store offset=192
local.get 3
local.get 3
i32.load offset=8
local.tee 10
i32.store offset=188
i32.const 0
local.set 13
block ;; label = @4
local.get 5
local.get 10
i32.le_u
br_if 0 (;@4;)
local.get 3
i32.const 188
i32.add
i32.const 0
local.get 5
i32.const 4
i32.const 4
call 52
local.get 3
i32.load offset=196
local.set 13
local.get 3
i32.load offset=192
local.set 11
end
local.get 11
local.get 13
i32.const 2
i32.shl
i32.add
local.set 10
block ;; label = @4
loop ;; label = @5
local.get 5
local.get 9
i32.eq
br_if 1 (;@4;)
local.get 10
local.get 7
local.get 5
local.get 9
call 50
i32.store
local.get 10
i32.const 4
i32.add
local.set 10
local.get 9
i32.const 1
i32.add
local.set 9
br 0 (;@5;)
end
end
block ;; label = @4
block ;; label = @5
local.get 3
i32.load offset=188
local.tee 10
local.get 13
local.get 9
i32.add
local.tee 9
i32.gt_u
br_if 0 (;@5;)
local.get 11
local.set 10
br 1 (;@4;)
end
local.get 10
i32.const 2
i32.shl
local.set 13
block ;; label = @5
local.get 9
br_if 0 (;@5;)
i32.const 4
local.set 10
local.get 11
i32.const 4
local.get 13
call 53
br 1 (;@4;)
end
local.get 11
i32.const 4
local.get 13
local.get 9
i32.const 2
i32.shl
local.tee 14
call 54
local.tee 10
i32.eqz
br_if 2 (;@2;)
end
local.get 3
local.get 9
i32.store offset=196
local.get 3
local.get 10
i32.store offset=192
i32.const 1
local.set 12
end
local.get 3
local.get 12
i32.store8 offset=188
local.get 3
local.get 3
i32.const 188
i32.add
call 18
local.get 3
i32.load offset=4
local.tee 15
i32.const 15
i32.and
local.set 16
local.get 3
i32.load
local.tee 17
local.get 15
i32.const 536870896
i32.and
local.tee 13
i32.const 2
i32.shl
i32.add
local.set 14
local.get 17
local.set 11
block ;; label = @3
block ;; label = @4
block ;; label = @5
block ;; label = @6
block ;; label = @7
block ;; label = @8
block ;; label = @9
loop ;; label = @10
local.get 13
i32.eqz
br_if 1 (;@9;)
i32.const 0
local.set 10
i32.const 0
local.set 9
loop ;; label = @11
local.get 10
local.get 11
local.get 9
i32.add
i32.load
i32.eqz
i32.or
local.set 10
local.get 9
i32.const 4
i32.add
local.tee 9
i32.const 64
i32.ne
br_if 0 (;@11;)
end
local.get 13
i32.const -16
i32.add
local.set 13
local.get 11
i32.const 64
i32.add
local.set 11
local.get 10
i32.const 1
i32.and
i32.eqz
br_if 0 (;@10;)
br 2 (;@8;)
end
end
local.get 16
i32.const 2
i32.shl
local.set 9
loop ;; label = @9
local.get 9
i32.eqz
br_if 2 (;@7;)
local.get 9
i32.const -4
i32.add
local.set 9
local.get 14
i32.load
local.set 10
local.get 14
i32.const 4
i32.add
local.set 14
local.get 10
br_if 0 (;@9;)
end
end
i32.const 0
local.set 10
br 1 (;@6;)
end
local.get 15
i32.const 2
i32.shl
local.set 9
local.get 8
call 55
local.set 10
block ;; label = @7
loop ;; label = @8
local.get 9
i32.eqz
br_if 1 (;@7;)
local.get 9
i32.const -4
i32.add
local.set 9
local.get 10
i64.extend_i32_u
local.get 17
i64.load32_u
i64.mul
local.tee 18
i32.wrap_i64
local.set 10
local.get 17
i32.const 4
i32.add
local.set 17
local.get 18
i64.const 32
i64.shr_u
i32.wrap_i64
i32.eqz
br_if 0 (;@8;)
br 3 (;@5;)
end
end
local.get 10
i32.const 0
i32.lt_s
br_if 1 (;@5;)
end
local.get 5
i32.const 3
i32.shl
local.set 9
loop ;; label = @6
local.get 9
i32.eqz
br_if 2 (;@4;)
local.get 9
i32.const -8
i32.add
local.set 9
local.get 7
i64.load
local.set 18
local.get 7
i32.const 8
i32.add
local.set 7
local.get 18
i64.const 4294967296
i64.lt_u
br_if 0 (;@6;)
end
end
local.get 3
i32.const 2
i32.store offset=228
local.get 3
i32.const 3
i32.store offset=220
local.get 3
local.get 3
i32.const 180
i32.add
i32.store offset=224
local.get 3
local.get 3
i32.const 179
i32.add
i32.store offset=216
i32.const 1049593
local.get 3
i32.const 216
i32.add
call 20
local.set 9
local.get 3
i32.const 188
i32.add
call 57
i32.const 2
local.set 12
br 1 (;@3;)
end
local.get 3
local.get 3
i32.load8_u offset=191
i32.store8 offset=178
local.get 3
local.get 3
i32.load16_u offset=189 align=1
i32.store16 offset=176
local.get 3
local.get 3
v128.load offset=196 align=4
v128.store offset=152 align=8
local.get 3
local.get 3
i32.load offset=212
i32.store offset=168
local.get 3
i32.load offset=192
local.set 9
end
local.get 3
i32.load offset=140
local.get 6
call 45
block ;; label = @3
block ;; label = @4
block ;; label = @5
local.get 12
i32.const 2
i32.eq
br_if 0 (;@5;)
block ;; label = @6
block ;; label = @7
local.get 10
i32.const 2097152
i32.lt_u
br_if 0 (;@7;)
local.get 3
i32.const 0
i32.store offset=88
local.get 4
i32.const 0
local.get 3
i32.const 88
i32.add
call 5
i32.const 1050604
i32.const 52
i32.const 1050656
call 58
local.set 7
local.get 3
local.get 3
i32.load16_u offset=176
i32.store16 offset=36
local.get 3
local.get 3
i32.load8_u offset=178
i32.store8 offset=38
local.get 3
local.get 3
v128.load offset=152 align=8
v128.store offset=16 align=8
local.get 3
local.get 3
i32.load offset=168
i32.store offset=32
i32.const 256
i32.const 0
local.get 3
i32.load offset=88
select
local.get 8
i32.const 255
i32.and
i32.or
local.set 11
br 1 (;@6;)
end
local.get 8
call 55
local.tee 11
local.get 11
i32.const -1
i32.add
i32.and
br_if 5 (;@1;)
block ;; label = @7
block ;; label = @8
local.get 10
br_if 0 (;@8;)
i32.const 8
local.set 7
br 1 (;@7;)
end
local.get 11
local.get 10
call 22
local.tee 7
i32.eqz
br_if 6 (;@1;)
end
local.get 4
i64.const 0
local.get 7
local.get 10
call 6
local.get 3
local.get 3
i32.load8_u offset=178
i32.store8 offset=38
local.get 3
local.get 3
i32.load16_u offset=176
i32.store16 offset=36
local.get 3
local.get 3
v128.load offset=152 align=8
v128.store offset=16 align=8
local.get 3
local.get 3
i32.load offset=168
i32.store offset=32
local.get 8
i32.const 255
i32.and
local.set 11
end
local.get 3
local.get 3
i32.load16_u offset=36
i32.store16 offset=41 align=1
local.get 3
local.get 3
i32.load8_u offset=38
i32.store8 offset=43
local.get 3
local.get 3
v128.load offset=16 align=8
v128.store offset=48 align=4
local.get 3
local.get 3
i32.load offset=32
i32.store offset=64
local.get 3
local.get 11
i32.store offset=80
local.get 3
local.get 7
i32.store offset=76
local.get 3
local.get 10
i64.extend_i32_u
local.tee 18
i64.const 32
i64.shl
local.get 18
i64.or
i64.store offset=68 align=4
local.get 3
local.get 9
i32.store offset=44
local.get 3
local.get 12
i32.store8 offset=40
local.get 11
call 59
local.tee 10
i32.eqz
br_if 1 (;@4;)
local.get 3
i32.const 40
i32.add
call 21
local.get 10
local.set 9
end
local.get 1
local.get 2
local.get 9
call 60
local.set 9
local.get 0
i32.const 2
i32.store8
local.get 0
local.get 9
i32.store offset=4
br 1 (;@3;)
end
local.get 0
local.get 3
i32.const 40
i32.add
i32.const 1
i32.or
local.tee 10
i32.load8_u offset=2
i32.store8 offset=3
local.get 0
local.get 10
i32.load16_u align=1
i32.store16 offset=1 align=1
local.get 0
i32.const 8
i32.add
local.get 3
i32.const 40
i32.add
i32.const 8
i32.add
i32.const 36
memory.copy
local.get 0
local.get 9
i32.store offset=4
local.get 0
local.get 12
i32.store8
end
local.get 3
i32.const 240
i32.add
global.set 0
return
end
i32.const 4
local.get 14
call 38
unreachable
end
i32.const 1
local.get 10
call 24
unreachable
)
(func (;17;) (type 6) (param i32 i32)
block ;; label = @1
local.get 1
i32.load8_u offset=12
i32.const 7
i32.eq
br_if 0 (;@1;)
i32.const 1050744
i32.const 40
i32.const 1050784
call 84
unreachable
end
local.get 0
local.get 1
i32.load offset=8
i32.store
local.get 0
local.get 1
i32.load
i32.const 3
i32.shr_u
i32.store offset=4
)
(func (;18;) (type 6) (param i32 i32)
(local i32)
block ;; label = @1
block ;; label = @2
block ;; label = @3
local.get 1
i32.load8_u
i32.const 1
i32.ne
br_if 0 (;@3;)
local.get 1
i32.load offset=8
local.set 2
local.get 1
i32.load offset=4
local.set 1
br 1 (;@2;)
end
local.get 1
i32.load8_u offset=1
local.tee 2
i32.const 7
i32.ge_u
br_if 1 (;@1;)
local.get 1
i32.const 4
i32.add
local.set 1
end
local.get 0
local.get 2
i32.store offset=4
local.get 0
local.get 1
i32.store
return
end
i32.const 0
local.get 2
i32.const 6
i32.const 1051196
call 66
unreachable
)
(func (;19;) (type 5) (param i32 i32) (result i32)
(local i32 i32 i32)
global.get 0
i32.const 16
i32.sub
local.tee 2
global.set 0
local.get 0
i32.load
local.set 3
local.get 0
i32.load offset=4
local.set 0
local.get 1
i32.load
i32.const 1050116
i32.const 1
local.get 1
i32.load offset=4
i32.load offset=12
call_indirect (type 0)
local.set 4
local.get 2
i32.const 0
i32.store8 offset=9
local.get 2
local.get 4
i32.store8 offset=8
local.get 2
local.get 1
i32.store offset=4
local.get 0
i32.const 2
i32.shl
local.set 1
block ;; label = @1
loop ;; label = @2
local.get 1
i32.eqz
br_if 1 (;@1;)
local.get 2
local.get 3
i32.store offset=12
local.get 2
i32.const 4
i32.add
local.get 2
i32.const 12
i32.add
i32.const 1051340
call 86
drop
local.get 1
i32.const -4
i32.add
local.set 1
local.get 3
i32.const 4
i32.add
local.set 3
br 0 (;@2;)
end
end
local.get 2
i32.const 4
i32.add
call 87
local.set 1
local.get 2
i32.const 16
i32.add
global.set 0
local.get 1
)
(func (;20;) (type 5) (param i32 i32) (result i32)
i32.const 0
local.get 0
local.get 1
call 139
)
(func (;21;) (type 7) (param i32)
(local i32)
block ;; label = @1
local.get 0
i32.load8_u
i32.eqz
br_if 0 (;@1;)
local.get 0
i32.load offset=8
local.tee 1
i32.eqz
br_if 0 (;@1;)
local.get 0
i32.load offset=4
i32.const 4
local.get 1
i32.const 2
i32.shl
call 67
end
local.get 0
i32.const 28
i32.add
call 62
)
(func (;22;) (type 5) (param i32 i32) (result i32)
(local i32 i32)
global.get 0
i32.const 16
i32.sub
local.tee 2
global.set 0
block ;; label = @1
block ;; label = @2
block ;; label = @3
i32.const 0
i32.load offset=1134000
local.tee 3
i32.eqz
br_if 0 (;@3;)
local.get 3
call 117
local.get 2
i32.const 8
i32.add
local.get 0
local.get 1
i32.const 0
call 118
local.get 2
i32.load offset=8
i32.const 1
i32.and
i32.eqz
br_if 1 (;@2;)
local.get 2
i32.load offset=12
local.set 1
br 2 (;@1;)
end
block ;; label = @3
block ;; label = @4
local.get 0
i32.const 2097152
i32.gt_u
br_if 0 (;@4;)
local.get 1
i32.const 2097151
i32.gt_u
br_if 1 (;@3;)
end
local.get 2
local.get 0
local.get 1
i32.const 65536
call 118
block ;; label = @4
local.get 2
i32.load
i32.const 1
i32.and
i32.eqz
br_if 0 (;@4;)
local.get 2
i32.load offset=4
local.set 1
br 3 (;@1;)
end
block ;; label = @4
local.get 0
i32.const 9
i32.lt_u
br_if 0 (;@4;)
local.get 0
local.get 1
call 119
local.set 1
br 3 (;@1;)
end
local.get 1
call 120
local.set 1
br 2 (;@1;)
end
local.get 1
i32.const 0
call 8
local.set 1
br 1 (;@1;)
end
local.get 3
call 121
unreachable
end
local.get 2
i32.const 16
i32.add
global.set 0
local.get 1
)
(func (;23;) (type 7) (param i32)
(local i32)
i32.const 0
i32.load offset=1051568
local.set 1
i32.const 0
local.get 0
i32.store offset=1051568
local.get 1
call 64
)
(func (;24;) (type 6) (param i32 i32)
local.get 1
local.get 0
call 72
unreachable
)
(func (;25;) (type 3) (result i32)
(local i32 i32 i32 i32 i32 i32 i32 i64 i32 i64)
global.get 0
i32.const 400
i32.sub
local.tee 0
global.set 0
i32.const 0
i32.load offset=1051568
local.set 1
i32.const 0
i32.const 0
i32.store offset=1051568
block ;; label = @1
block ;; label = @2
block ;; label = @3
local.get 1
br_if 0 (;@3;)
local.get 0
i32.const 4
i32.store offset=220
local.get 0
i32.const 1049800
i32.store offset=216
i32.const 1049549
local.get 0
i32.const 216
i32.add
call 27
local.set 2
br 1 (;@2;)
end
local.get 0
i32.const 216
i32.add
i32.const 1049705
i32.const 1
call 16
block ;; label = @3
block ;; label = @4
block ;; label = @5
local.get 0
i32.load8_u offset=216
local.tee 2
i32.const 2
i32.ne
br_if 0 (;@5;)
local.get 0
i32.load offset=220
local.set 2
br 1 (;@4;)
end
local.get 0
local.get 0
i32.load8_u offset=219
i32.store8 offset=55
local.get 0
local.get 0
i32.load16_u offset=217 align=1
i32.store16 offset=53 align=1
local.get 0
i32.load offset=220
local.set 3
local.get 0
i32.const 52
i32.add
i32.const 8
i32.add
local.get 0
i32.const 216
i32.add
i32.const 8
i32.add
i32.const 36
memory.copy
local.get 0
local.get 3
i32.store offset=56
local.get 0
local.get 2
i32.store8 offset=52
local.get 0
i32.const 216
i32.add
call 28
local.get 0
i32.load offset=216
local.set 2
block ;; label = @5
block ;; label = @6
local.get 0
i32.load offset=232
local.tee 3
i32.const -2147483648
i32.eq
br_if 0 (;@6;)
local.get 0
local.get 0
i32.load offset=228
i32.store offset=108
local.get 0
local.get 0
i64.load offset=220 align=4
i64.store offset=100 align=4
local.get 0
local.get 0
i64.load offset=236 align=4
i64.store offset=116 align=4
local.get 0
local.get 0
i32.load offset=244
i32.store offset=124
local.get 0
local.get 3
i32.store offset=112
local.get 0
local.get 2
i32.store offset=96
local.get 0
i32.const 5
i32.store offset=136
local.get 0
i32.const 1049711
i32.store offset=132
local.get 0
i32.const 216
i32.add
i32.const 0
i32.const 64
memory.fill
local.get 0
i32.const 0
i32.store offset=180
local.get 0
i64.const 4294967296
i64.store offset=172 align=4
local.get 0
i32.const 40
i32.add
local.get 0
i32.const 216
i32.add
i32.const 64
call 29
i32.const 1
local.set 4
block ;; label = @7
local.get 0
i32.load offset=40
i32.const 1
i32.ne
br_if 0 (;@7;)
local.get 0
i32.const 216
i32.add
local.set 2
local.get 0
i32.load offset=44
local.tee 5
i32.const 64
i32.le_u
br_if 2 (;@5;)
local.get 0
i32.const 172
i32.add
local.get 5
call 30
local.get 5
i32.const -1
i32.add
local.set 2
local.get 0
i32.load offset=176
local.tee 4
local.get 0
i32.load offset=180
local.tee 6
i32.add
local.set 3
block ;; label = @8
loop ;; label = @9
local.get 3
i32.const 0
i32.store8
local.get 2
i32.eqz
br_if 1 (;@8;)
local.get 2
i32.const -1
i32.add
local.set 2
local.get 3
i32.const 1
i32.add
local.set 3
br 0 (;@9;)
end
end
local.get 0
local.get 6
local.get 5
i32.add
local.tee 5
i32.store offset=180
local.get 0
i32.const 32
i32.add
local.get 4
local.get 5
call 29
local.get 4
local.set 2
br 2 (;@5;)
end
i32.const 0
i32.const 1
call 31
local.get 0
i32.const 4
i32.store offset=220
local.get 0
local.get 0
i32.const 132
i32.add
i32.store offset=216
i32.const 1049520
local.get 0
i32.const 216
i32.add
call 27
local.set 2
local.get 0
i32.const 96
i32.add
call 32
end
local.get 0
i32.const 52
i32.add
call 21
br 1 (;@4;)
end
block ;; label = @5
local.get 5
i32.const 7
i32.gt_u
br_if 0 (;@5;)
i32.const 1050560
i32.const 26
i32.const 1050588
call 33
unreachable
end
local.get 2
i64.load align=1
local.set 7
local.get 0
i32.load offset=172
local.get 4
call 31
local.get 0
i32.const 172
i32.add
local.get 0
i32.const 52
i32.add
i32.const 44
memory.copy
block ;; label = @5
block ;; label = @6
local.get 7
i64.const 0
i64.ne
br_if 0 (;@6;)
i32.const 2
local.set 5
i32.const 1
local.set 3
i32.const 1049716
i32.const 25
call 20
local.set 2
br 1 (;@5;)
end
block ;; label = @6
block ;; label = @7
block ;; label = @8
block ;; label = @9
local.get 7
i64.const 0
i64.le_s
br_if 0 (;@9;)
local.get 0
i32.const 24
i32.add
local.get 0
i32.const 200
i32.add
local.tee 2
call 17
local.get 0
i32.const 216
i32.add
local.get 0
i32.load offset=28
local.tee 4
i32.const 1
i32.const 8
i32.const 8
call 34
local.get 0
i32.load offset=220
local.set 8
local.get 0
i32.load offset=216
i32.const 1
i32.eq
br_if 1 (;@8;)
local.get 0
i32.load offset=224
local.set 6
local.get 0
i32.const 16
i32.add
local.get 2
call 17
local.get 0
local.get 7
i64.store offset=288
local.get 0
local.get 1
i64.load
i64.store offset=296
local.get 0
local.get 0
i64.load offset=16
i64.store offset=280
local.get 0
i32.const 5
i32.store offset=304
local.get 0
local.get 4
i32.store offset=312
local.get 0
i32.const 4096
i32.store offset=308
local.get 0
local.get 0
i32.const 280
i32.add
i32.store offset=340
local.get 0
local.get 0
i32.const 304
i32.add
i32.store offset=336
local.get 4
i32.eqz
br_if 3 (;@6;)
local.get 0
i32.const 0
i32.store offset=316
local.get 0
local.get 6
i32.store offset=320
local.get 0
i32.const 1
i32.store offset=324
local.get 0
local.get 0
i32.const 336
i32.add
i32.store offset=236
local.get 0
local.get 0
i32.const 316
i32.add
i32.store offset=232
local.get 0
local.get 0
i32.const 324
i32.add
i32.store offset=228
local.get 0
local.get 0
i32.const 312
i32.add
i32.store offset=224
local.get 0
local.get 0
i32.const 320
i32.add
i32.store offset=220
local.get 0
local.get 0
i32.const 308
i32.add
i32.store offset=216
local.get 0
local.get 4
i32.const 4095
i32.add
i32.const 12
i32.shr_u
i32.store offset=328
local.get 0
i32.const 1049808
i32.store offset=352
local.get 0
local.get 0
i32.const 216
i32.add
i32.store offset=348
local.get 0
i32.const 348
i32.add
local.set 2
local.get 0
i32.load offset=348
local.set 2
local.get 0
local.get 0
i32.load offset=352
local.tee 3
i32.store offset=356
local.get 0
local.get 2
i32.store offset=352
local.get 0
local.get 0
i32.const 328
i32.add
i32.store offset=348
i32.const 0
i32.load offset=1134000
br_if 2 (;@7;)
block ;; label = @10
block ;; label = @11
block ;; label = @12
block ;; label = @13
local.get 0
i32.load offset=328
i32.const 1
i32.gt_u
br_if 0 (;@13;)
i32.const 0
i32.const 1049764
i32.store offset=1134000
br 1 (;@12;)
end
call 0
local.set 5
i32.const 0
i32.const 1049764
i32.store offset=1134000
local.get 5
i32.const 1
i32.gt_u
br_if 1 (;@11;)
end
local.get 0
i32.const 348
i32.add
call 36
br 1 (;@10;)
end
local.get 0
i32.load offset=328
local.set 5
local.get 0
local.get 3
i32.store offset=380
local.get 0
local.get 2
i32.store offset=376
local.get 0
i32.const 376
i32.add
local.get 5
call 1
end
i32.const 0
i32.const 0
i32.store offset=1134000
br 3 (;@6;)
end
i32.const 1049728
i32.const 39
i32.const 1049748
call 37
unreachable
end
local.get 8
local.get 0
i32.load offset=224
call 38
unreachable
end
local.get 0
i32.const 348
i32.add
call 36
end
local.get 0
local.get 4
i32.store offset=336
i32.const 0
local.set 2
local.get 0
i32.const 376
i32.add
local.set 3
block ;; label = @6
block ;; label = @7
loop ;; label = @8
block ;; label = @9
block ;; label = @10
local.get 2
i32.eqz
br_if 0 (;@10;)
i32.const 0
local.set 5
local.get 2
i32.const 6
i32.ne
br_if 1 (;@9;)
local.get 0
local.get 0
v128.load offset=376 align=4
v128.store offset=350 align=2
local.get 0
local.get 0
i64.load offset=392 align=4
i64.store offset=366 align=2
local.get 0
i32.const 256
i32.store16 offset=216
local.get 0
local.get 6
i32.store offset=252
local.get 0
i32.const 7
i32.store16 offset=256
local.get 0
local.get 4
i32.const 3
i32.shl
i32.store offset=244
local.get 0
local.get 8
i32.const 3
i32.shl
i32.store offset=248
local.get 0
local.get 0
v128.load offset=348 align=2
v128.store offset=218 align=2
local.get 0
local.get 0
i64.load offset=364 align=2
i64.store offset=234 align=2
local.get 0
local.get 0
i32.load16_u offset=372
i32.store16 offset=242
local.get 0
i32.load offset=116
local.set 4
local.get 0
local.get 0
i32.load offset=120
local.tee 6
i32.store offset=332
local.get 0
local.get 4
i32.store offset=328
local.get 0
i32.const 8
i32.add
local.get 0
i32.const 216
i32.add
call 18
local.get 0
i32.load offset=8
local.set 2
local.get 0
i32.const 348
i32.add
local.get 0
i32.load offset=12
local.tee 5
i32.const 0
i32.const 8
i32.const 8
call 34
local.get 0
i32.load offset=352
local.set 3
local.get 0
i32.load offset=348
i32.const 1
i32.eq
br_if 9 (;@1;)
local.get 0
i32.const 0
i32.store offset=384
local.get 0
local.get 0
i32.load offset=356
i32.store offset=380
local.get 0
local.get 3
i32.store offset=376
local.get 0
i32.const 376
i32.add
local.get 5
call 39
local.get 0
i32.load offset=384
local.set 3
block ;; label = @11
local.get 5
i32.eqz
br_if 0 (;@11;)
local.get 5
local.get 3
i32.add
local.set 8
local.get 0
i32.load offset=380
local.get 3
i32.const 3
i32.shl
i32.add
local.set 3
loop ;; label = @12
local.get 3
local.get 2
i64.load32_u
i64.store
local.get 2
i32.const 4
i32.add
local.set 2
local.get 3
i32.const 8
i32.add
local.set 3
local.get 5
i32.const -1
i32.add
local.tee 5
br_if 0 (;@12;)
end
local.get 8
local.set 3
end
local.get 0
local.get 0
i64.load offset=376 align=4
i64.store offset=336
local.get 0
local.get 3
i32.store offset=344
local.get 3
local.get 6
i32.ne
br_if 3 (;@7;)
local.get 0
i32.load offset=340
local.tee 3
local.get 4
local.get 6
i32.const 3
i32.shl
call 151
br_if 3 (;@7;)
local.get 0
i32.load8_u offset=256
local.set 5
local.get 0
local.get 0
i32.const 216
i32.add
call 18
i32.const 0
local.set 2
local.get 5
local.get 0
i32.load
local.get 0
i32.load offset=4
local.get 0
i32.load offset=252
local.get 0
i32.load offset=244
call 40
i32.const 0
i64.load offset=1052048
local.tee 9
call 41
local.set 7
local.get 0
i64.load offset=96
local.get 0
i64.load offset=104
call 41
local.get 7
call 2
local.get 7
local.get 9
call 42
br 4 (;@6;)
end
local.get 4
local.set 5
end
local.get 3
local.get 5
i32.store
local.get 3
i32.const 4
i32.add
local.set 3
local.get 2
i32.const 1
i32.add
local.set 2
br 0 (;@8;)
end
end
local.get 0
i32.const 6
i32.store offset=360
local.get 0
i32.const 2
i32.store offset=352
local.get 0
local.get 0
i32.const 336
i32.add
i32.store offset=356
local.get 0
local.get 0
i32.const 328
i32.add
i32.store offset=348
i32.const 1048839
local.get 0
i32.const 348
i32.add
call 20
local.set 2
local.get 0
i32.load offset=340
local.set 3
end
local.get 0
i32.load offset=336
local.get 3
call 45
block ;; label = @6
local.get 2
i32.eqz
br_if 0 (;@6;)
local.get 0
i32.const 216
i32.add
call 21
i32.const 2
local.set 5
i32.const 1
local.set 3
br 1 (;@5;)
end
local.get 0
local.get 0
i32.const 216
i32.add
i32.const 1
i32.or
local.tee 2
i32.load8_u offset=2
i32.store8 offset=170
local.get 0
local.get 2
i32.load16_u align=1
i32.store16 offset=168
local.get 0
i32.load offset=220
local.set 2
local.get 0
i32.const 132
i32.add
local.get 0
i32.const 224
i32.add
i32.const 36
memory.copy
i32.const 0
local.set 5
i32.const 0
local.set 3
end
local.get 0
i32.const 172
i32.add
call 21
local.get 3
i32.eqz
br_if 1 (;@3;)
local.get 0
i32.const 96
i32.add
call 32
end
local.get 1
call 23
br 1 (;@2;)
end
local.get 0
local.get 0
i32.load8_u offset=170
i32.store8 offset=219
local.get 0
local.get 0
i32.load16_u offset=168
i32.store16 offset=217 align=1
local.get 0
i32.const 224
i32.add
local.get 0
i32.const 132
i32.add
i32.const 36
memory.copy
local.get 0
local.get 2
i32.store offset=220
local.get 0
local.get 5
i32.store8 offset=216
local.get 0
i32.const 216
i32.add
call 46
local.get 0
i32.const 96
i32.add
call 32
local.get 1
call 23
i32.const 0
local.set 2
end
local.get 0
i32.const 400
i32.add
global.set 0
local.get 2
return
end
local.get 3
local.get 0
i32.load offset=356
call 38
unreachable
)
(func (;26;) (type 5) (param i32 i32) (result i32)
local.get 1
local.get 0
i32.load
local.get 0
i32.load offset=4
call 74
)
(func (;27;) (type 5) (param i32 i32) (result i32)
i32.const 1
local.get 0
local.get 1
call 139
)
(func (;28;) (type 7) (param i32)
(local i32 i64 i64 i32 i32 i32 i32 i32 i32 i32)
global.get 0
i32.const 112
i32.sub
local.tee 1
global.set 0
i32.const 1
i32.const 0
call 3
i32.const 0
i64.load offset=1052048
local.tee 2
call 41
local.set 3
local.get 1
i32.const 0
i32.store offset=44
local.get 1
i32.const 48
i32.add
i32.const 0
i32.const 48
memory.fill
local.get 1
i32.const 0
i32.store offset=108
local.get 1
i64.const 34359738368
i64.store offset=100 align=4
local.get 1
i32.const 48
i32.add
local.set 4
block ;; label = @1
block ;; label = @2
local.get 3
local.get 1
i32.const 44
i32.add
local.get 1
i32.const 48
i32.add
i32.const 6
call 4
local.tee 5
i32.const 6
i32.gt_u
br_if 0 (;@2;)
i32.const 8
local.set 6
br 1 (;@1;)
end
local.get 1
i32.const 100
i32.add
local.get 5
call 47
local.get 3
local.get 1
i32.const 44
i32.add
local.get 1
i32.load offset=104
local.tee 4
local.get 1
i32.load offset=108
local.tee 5
call 4
drop
local.get 4
local.set 6
end
local.get 1
i32.load offset=44
call 48
i32.const 255
i32.and
call 49
local.set 7
local.get 1
local.get 5
i32.const 8
i32.const 8
call 51
local.get 1
i32.load offset=4
local.set 8
local.get 1
i32.load
local.set 9
block ;; label = @1
local.get 5
i32.eqz
br_if 0 (;@1;)
local.get 5
i32.const 3
i32.shl
local.tee 10
i32.eqz
br_if 0 (;@1;)
local.get 8
local.get 4
local.get 10
memory.copy
end
local.get 1
i32.load offset=100
local.get 6
call 45
i32.const -2147483648
local.set 6
local.get 3
i32.wrap_i64
local.set 4
block ;; label = @1
block ;; label = @2
block ;; label = @3
block ;; label = @4
local.get 9
i32.const -2147483648
i32.ne
br_if 0 (;@4;)
local.get 4
local.set 5
br 1 (;@3;)
end
local.get 1
local.get 7
i32.store8 offset=36
local.get 1
local.get 5
i32.store offset=32
local.get 1
local.get 8
i32.store offset=28
local.get 1
local.get 2
i64.store offset=16
local.get 1
local.get 9
i32.store offset=24
local.get 1
local.get 4
i32.store offset=8
local.get 1
local.get 3
i64.const 32
i64.shr_u
i64.store32 offset=12
local.get 7
call 59
local.tee 5
i32.eqz
br_if 1 (;@2;)
local.get 1
i32.const 8
i32.add
call 32
end
i32.const 1049706
i32.const 5
local.get 5
call 60
local.set 4
br 1 (;@1;)
end
local.get 0
local.get 1
i32.const 8
i32.add
i32.const 4
i32.or
local.tee 5
i32.load offset=8
i32.store offset=12
local.get 0
local.get 5
i64.load align=4
i64.store offset=4 align=4
local.get 0
local.get 1
i32.const 28
i32.add
local.tee 5
i64.load align=4
i64.store offset=20 align=4
local.get 0
local.get 5
i32.load offset=8
i32.store offset=28
local.get 9
local.set 6
end
local.get 0
local.get 6
i32.store offset=16
local.get 0
local.get 4
i32.store
local.get 1
i32.const 112
i32.add
global.set 0
)
(func (;29;) (type 1) (param i32 i32 i32)
local.get 0
i32.const 0
local.get 1
local.get 2
call 14
local.tee 2
i32.store offset=4
local.get 0
local.get 2
i32.const -1
i32.xor
i32.const 31
i32.shr_u
i32.store
)
(func (;30;) (type 6) (param i32 i32)
(local i32)
block ;; label = @1
local.get 1
local.get 0
i32.load
local.get 0
i32.load offset=8
local.tee 2
i32.sub
i32.le_u
br_if 0 (;@1;)
local.get 0
local.get 2
local.get 1
i32.const 1
i32.const 1
call 52
end
)
(func (;31;) (type 6) (param i32 i32)
local.get 0
local.get 1
i32.const 1
i32.const 1
call 116
)
(func (;32;) (type 7) (param i32)
local.get 0
i64.load
local.get 0
i64.load offset=8
call 42
local.get 0
i32.load offset=16
local.get 0
i32.load offset=20
call 45
)
(func (;33;) (type 1) (param i32 i32 i32)
(local i32)
global.get 0
i32.const 16
i32.sub
local.tee 3
global.set 0
local.get 3
local.get 1
i32.store offset=4
local.get 3
local.get 0
i32.store
local.get 3
i32.const 7
i64.extend_i32_u
i64.const 32
i64.shl
local.get 3
i64.extend_i32_u
i64.or
i64.store offset=8
i32.const 1048958
local.get 3
i32.const 8
i32.add
local.get 2
call 37
unreachable
)
(func (;34;) (type 15) (param i32 i32 i32 i32 i32)
(local i32 i64)
global.get 0
i32.const 16
i32.sub
local.tee 5
global.set 0
block ;; label = @1
block ;; label = @2
block ;; label = @3
block ;; label = @4
local.get 4
i64.extend_i32_u
local.get 1
i64.extend_i32_u
i64.mul
local.tee 6
i64.const 32
i64.shr_u
i32.wrap_i64
br_if 0 (;@4;)
local.get 6
i32.wrap_i64
local.tee 4
i32.const -2147483648
local.get 3
i32.sub
i32.gt_u
br_if 0 (;@4;)
local.get 4
br_if 1 (;@3;)
local.get 0
local.get 3
i32.store offset=8
i32.const 0
local.set 3
local.get 0
i32.const 0
i32.store offset=4
br 3 (;@1;)
end
local.get 0
i32.const 0
i32.store offset=4
br 1 (;@2;)
end
local.get 5
i32.const 8
i32.add
local.get 3
local.get 4
local.get 2
call 114
block ;; label = @3
local.get 5
i32.load offset=8
local.tee 2
i32.eqz
br_if 0 (;@3;)
local.get 0
local.get 2
i32.store offset=8
local.get 0
local.get 1
i32.store offset=4
i32.const 0
local.set 3
br 2 (;@1;)
end
local.get 0
local.get 4
i32.store offset=8
local.get 0
local.get 3
i32.store offset=4
end
i32.const 1
local.set 3
end
local.get 0
local.get 3
i32.store
local.get 5
i32.const 16
i32.add
global.set 0
)
(func (;35;) (type 2) (param i32 i32 i32 i32)
(local i32 i64 i64)
block ;; label = @1
local.get 0
i32.load offset=4
local.tee 4
local.get 1
i32.lt_u
br_if 0 (;@1;)
local.get 0
i64.load offset=16
local.set 5
local.get 0
i64.load offset=8
local.set 6
local.get 4
local.get 1
i32.sub
local.tee 4
local.get 3
local.get 4
local.get 3
i32.lt_u
select
local.set 3
local.get 0
i32.load
local.get 1
i32.const 3
i32.shl
i32.add
local.set 0
block ;; label = @2
loop ;; label = @3
local.get 3
i32.eqz
br_if 1 (;@2;)
local.get 2
local.get 0
i64.load
local.get 6
i64.mul
local.get 5
i64.add
i64.store
local.get 3
i32.const -1
i32.add
local.set 3
local.get 0
i32.const 8
i32.add
local.set 0
local.get 2
i32.const 8
i32.add
local.set 2
br 0 (;@3;)
end
end
return
end
local.get 1
local.get 4
local.get 4
i32.const 1049780
call 66
unreachable
)
(func (;36;) (type 7) (param i32)
(local i32 i32 i32)
local.get 0
i32.load offset=4
local.set 1
local.get 0
i32.load offset=8
i32.load offset=20
local.set 2
local.get 0
i32.load
i32.load
local.set 3
i32.const 0
local.set 0
block ;; label = @1
loop ;; label = @2
local.get 3
local.get 0
i32.eq
br_if 1 (;@1;)
local.get 1
local.get 0
i32.const 0
local.get 2
call_indirect (type 1)
local.get 0
i32.const 1
i32.add
local.set 0
br 0 (;@2;)
end
end
)
(func (;37;) (type 1) (param i32 i32 i32)
(local i32)
global.get 0
i32.const 32
i32.sub
local.tee 3
global.set 0
local.get 3
local.get 1
i32.store offset=16
local.get 3
local.get 0
i32.store offset=12
local.get 3
i32.const 1
i32.store16 offset=28
local.get 3
local.get 2
i32.store offset=24
local.get 3
local.get 3
i32.const 12
i32.add
i32.store offset=20
local.get 3
i32.const 20
i32.add
call 76
unreachable
)
(func (;38;) (type 6) (param i32 i32)
block ;; label = @1
local.get 0
i32.eqz
br_if 0 (;@1;)
local.get 0
local.get 1
call 24
unreachable
end
call 71
unreachable
)
(func (;39;) (type 6) (param i32 i32)
(local i32)
block ;; label = @1
local.get 1
local.get 0
i32.load
local.get 0
i32.load offset=8
local.tee 2
i32.sub
i32.le_u
br_if 0 (;@1;)
local.get 0
local.get 2
local.get 1
i32.const 8
i32.const 8
call 52
end
)
(func (;40;) (type 16) (param i32 i32 i32 i32 i32) (result i64)
local.get 0
local.get 1
local.get 2
local.get 3
local.get 4
i32.const 0
call 61
)
(func (;41;) (type 17) (param i64 i64) (result i64)
block ;; label = @1
local.get 1
i32.const 0
i64.load offset=1052048
i64.eq
br_if 0 (;@1;)
i32.const 1050440
i32.const 209
i32.const 1050544
call 37
unreachable
end
local.get 0
)
(func (;42;) (type 8) (param i64 i64)
block ;; label = @1
local.get 1
i32.const 0
i64.load offset=1052048
i64.ne
br_if 0 (;@1;)
local.get 0
call 12
end
)
(func (;43;) (type 5) (param i32 i32) (result i32)
local.get 0
i32.load offset=4
local.get 0
i32.load offset=8
local.get 1
call 145
)
(func (;44;) (type 5) (param i32 i32) (result i32)
local.get 0
i32.load
local.get 0
i32.load offset=4
local.get 1
call 145
)
(func (;45;) (type 6) (param i32 i32)
local.get 0
local.get 1
i32.const 8
i32.const 8
call 116
)
(func (;46;) (type 7) (param i32)
(local i32 i32 i32 i32 i32 i32 i32 i64)
global.get 0
i32.const 64
i32.sub
local.tee 1
global.set 0
local.get 1
i32.const 20
i32.add
local.get 0
i32.const 44
memory.copy
local.get 1
i32.load offset=48
local.set 2
local.get 1
i32.load8_u offset=60
local.set 3
local.get 1
i32.load offset=56
local.set 4
local.get 1
i32.load8_u offset=61
local.set 5
local.get 1
i32.const 8
i32.add
local.get 1
i32.const 20
i32.add
call 18
local.get 1
i32.load offset=12
local.set 6
local.get 1
i32.load offset=8
local.set 7
block ;; label = @1
block ;; label = @2
local.get 2
i32.const 2097152
i32.lt_u
br_if 0 (;@2;)
local.get 5
i32.const 1
i32.and
br_if 0 (;@2;)
local.get 3
local.get 7
local.get 6
local.get 4
local.get 2
i32.const 1
call 61
local.set 8
local.get 0
call 57
br 1 (;@1;)
end
local.get 3
local.get 7
local.get 6
local.get 4
local.get 2
call 40
local.set 8
local.get 0
call 57
local.get 1
i32.const 48
i32.add
call 62
end
local.get 8
call 7
local.get 1
i32.const 64
i32.add
global.set 0
)
(func (;47;) (type 6) (param i32 i32)
(local i32 i32 i32)
block ;; label = @1
local.get 1
local.get 0
i32.load offset=8
local.tee 2
i32.le_u
br_if 0 (;@1;)
local.get 0
local.get 1
local.get 2
i32.sub
local.tee 3
call 39
local.get 3
i32.const -1
i32.add
local.set 1
local.get 0
i32.load offset=4
local.get 0
i32.load offset=8
local.tee 4
i32.const 3
i32.shl
i32.add
local.set 2
block ;; label = @2
loop ;; label = @3
local.get 2
i64.const 0
i64.store
local.get 1
i32.eqz
br_if 1 (;@2;)
local.get 1
i32.const -1
i32.add
local.set 1
local.get 2
i32.const 8
i32.add
local.set 2
br 0 (;@3;)
end
end
local.get 4
local.get 3
i32.add
local.set 1
end
local.get 0
local.get 1
i32.store offset=8
)
(func (;48;) (type 4) (param i32) (result i32)
(local i32)
i32.const 0
local.set 1
block ;; label = @1
local.get 0
i32.const -1
i32.add
local.tee 0
i32.const 15
i32.gt_u
br_if 0 (;@1;)
local.get 0
i32.load8_u offset=1051548
local.set 1
end
local.get 1
)
(func (;49;) (type 4) (param i32) (result i32)
block ;; label = @1
local.get 0
i32.const 255
i32.and
i32.eqz
br_if 0 (;@1;)
local.get 0
return
end
i32.const 1050672
i32.const 40
i32.const 1050712
call 33
unreachable
)
(func (;50;) (type 0) (param i32 i32 i32) (result i32)
block ;; label = @1
local.get 2
local.get 1
i32.ge_u
br_if 0 (;@1;)
local.get 0
local.get 2
i32.const 3
i32.shl
i32.add
i32.load
return
end
local.get 2
local.get 1
i32.const 1050728
call 85
unreachable
)
(func (;51;) (type 2) (param i32 i32 i32 i32)
(local i32)
global.get 0
i32.const 16
i32.sub
local.tee 4
global.set 0
local.get 4
i32.const 4
i32.add
local.get 1
i32.const 0
local.get 2
local.get 3
call 34
local.get 4
i32.load offset=8
local.set 3
block ;; label = @1
local.get 4
i32.load offset=4
i32.const 1
i32.ne
br_if 0 (;@1;)
local.get 3
local.get 4
i32.load offset=12
call 38
unreachable
end
local.get 0
local.get 4
i32.load offset=12
i32.store offset=4
local.get 0
local.get 3
i32.store
local.get 4
i32.const 16
i32.add
global.set 0
)
(func (;52;) (type 15) (param i32 i32 i32 i32 i32)
(local i32 i32 i32 i32 i64)
global.get 0
i32.const 32
i32.sub
local.tee 5
global.set 0
block ;; label = @1
block ;; label = @2
block ;; label = @3
local.get 2
local.get 1
i32.add
local.tee 1
local.get 2
i32.ge_u
br_if 0 (;@3;)
i32.const 0
local.set 5
br 1 (;@2;)
end
i32.const 0
local.set 6
local.get 5
i32.const 20
i32.add
local.set 7
block ;; label = @3
local.get 4
i64.extend_i32_u
local.get 1
local.get 0
i32.load
local.tee 8
i32.const 1
i32.shl
local.tee 2
local.get 1
local.get 2
i32.gt_u
select
local.tee 2
i32.const 8
i32.const 4
local.get 4
i32.const 1
i32.eq
select
local.tee 1
local.get 2
local.get 1
i32.gt_u
select
local.tee 2
i64.extend_i32_u
i64.mul
local.tee 9
i64.const 32
i64.shr_u
i32.wrap_i64
br_if 0 (;@3;)
local.get 9
i32.wrap_i64
local.tee 1
i32.const -2147483648
local.get 3
i32.sub
i32.gt_u
br_if 0 (;@3;)
block ;; label = @4
block ;; label = @5
local.get 8
br_if 0 (;@5;)
i32.const 0
local.set 4
local.get 5
i32.const 28
i32.add
local.set 8
br 1 (;@4;)
end
local.get 0
i32.load offset=4
local.set 6
local.get 5
local.get 3
i32.store offset=28
local.get 8
local.get 4
i32.mul
local.set 4
local.get 5
i32.const 24
i32.add
local.set 8
end
local.get 8
local.get 4
i32.store
block ;; label = @4
block ;; label = @5
local.get 5
i32.load offset=28
i32.eqz
br_if 0 (;@5;)
block ;; label = @6
local.get 5
i32.load offset=24
local.tee 4
br_if 0 (;@6;)
local.get 5
i32.const 8
i32.add
local.get 3
local.get 1
i32.const 0
call 114
local.get 5
i32.load offset=8
local.set 4
br 2 (;@4;)
end
local.get 6
local.get 3
local.get 4
local.get 1
call 54
local.set 4
br 1 (;@4;)
end
local.get 5
local.get 3
local.get 1
i32.const 0
call 114
local.get 5
i32.load
local.set 4
end
local.get 4
br_if 2 (;@1;)
local.get 5
local.get 3
i32.store offset=20
local.get 5
i32.const 16
i32.add
local.set 7
local.get 1
local.set 6
end
local.get 7
local.get 6
i32.store
local.get 5
i32.load offset=16
local.set 4
local.get 5
i32.load offset=20
local.set 5
end
local.get 5
local.get 4
call 38
unreachable
end
local.get 0
local.get 2
i32.store
local.get 0
local.get 4
i32.store offset=4
local.get 5
i32.const 32
i32.add
global.set 0
)
(func (;53;) (type 1) (param i32 i32 i32)
block ;; label = @1
local.get 2
i32.eqz
br_if 0 (;@1;)
local.get 0
local.get 1
local.get 2
call 67
end
)
(func (;54;) (type 18) (param i32 i32 i32 i32) (result i32)
(local i32 i32 i32 i32 i32)
i32.const 0
local.set 4
block ;; label = @1
block ;; label = @2
local.get 0
i32.const 1052064
i32.sub
i32.const 81920
i32.lt_u
br_if 0 (;@2;)
i32.const 0
i32.load offset=1134000
br_if 0 (;@2;)
local.get 1
i32.const 2097153
i32.lt_u
local.get 3
i32.const 2097151
i32.gt_u
i32.and
local.set 5
block ;; label = @3
block ;; label = @4
block ;; label = @5
block ;; label = @6
block ;; label = @7
block ;; label = @8
local.get 1
i32.const 2097152
i32.gt_u
br_if 0 (;@8;)
local.get 2
i32.const 2097151
i32.gt_u
br_if 1 (;@7;)
end
local.get 5
br_if 5 (;@2;)
local.get 0
i32.const -4
i32.add
local.tee 5
i32.load
local.get 2
call 135
block ;; label = @8
block ;; label = @9
local.get 1
i32.const 9
i32.lt_u
br_if 0 (;@9;)
local.get 1
local.get 3
call 119
local.tee 1
br_if 1 (;@8;)
i32.const 0
return
end
i32.const 0
local.set 4
local.get 3
i32.const -65588
i32.gt_u
br_if 7 (;@1;)
i32.const 16
local.get 3
i32.const 11
i32.add
i32.const -8
i32.and
local.get 3
i32.const 11
i32.lt_u
select
local.set 1
local.get 0
i32.const -8
i32.add
local.set 6
local.get 5
i32.load
local.tee 7
i32.const -8
i32.and
local.set 2
block ;; label = @9
local.get 7
i32.const 3
i32.and
br_if 0 (;@9;)
local.get 1
i32.const 256
i32.lt_u
br_if 5 (;@4;)
local.get 2
local.get 1
i32.le_u
br_if 5 (;@4;)
local.get 2
local.get 1
i32.sub
i32.const 131072
i32.gt_u
br_if 5 (;@4;)
br 4 (;@5;)
end
local.get 6
local.get 2
i32.add
local.set 8
block ;; label = @9
block ;; label = @10
local.get 2
local.get 1
i32.ge_u
br_if 0 (;@10;)
local.get 8
i32.const 0
i32.load offset=1052024
i32.eq
br_if 1 (;@9;)
block ;; label = @11
local.get 8
i32.const 0
i32.load offset=1052020
i32.eq
br_if 0 (;@11;)
local.get 8
i32.load offset=4
local.tee 7
i32.const 2
i32.and
br_if 7 (;@4;)
local.get 7
i32.const -8
i32.and
local.tee 7
local.get 2
i32.add
local.tee 2
local.get 1
i32.lt_u
br_if 7 (;@4;)
local.get 8
local.get 7
call 128
block ;; label = @12
local.get 2
local.get 1
i32.sub
local.tee 7
i32.const 16
i32.lt_u
br_if 0 (;@12;)
local.get 5
local.get 1
local.get 5
i32.load
i32.const 1
i32.and
i32.or
i32.const 2
i32.or
i32.store
local.get 6
local.get 1
i32.add
local.tee 1
local.get 7
i32.const 3
i32.or
i32.store offset=4
local.get 6
local.get 2
i32.add
local.tee 2
local.get 2
i32.load offset=4
i32.const 1
i32.or
i32.store offset=4
local.get 1
local.get 7
call 123
br 7 (;@5;)
end
local.get 5
local.get 2
local.get 5
i32.load
i32.const 1
i32.and
i32.or
i32.const 2
i32.or
i32.store
local.get 6
local.get 2
i32.add
local.tee 1
local.get 1
i32.load offset=4
i32.const 1
i32.or
i32.store offset=4
br 6 (;@5;)
end
i32.const 0
i32.load offset=1052012
local.get 2
i32.add
local.tee 2
local.get 1
i32.lt_u
br_if 6 (;@4;)
block ;; label = @11
block ;; label = @12
local.get 2
local.get 1
i32.sub
local.tee 8
i32.const 15
i32.gt_u
br_if 0 (;@12;)
local.get 5
local.get 7
i32.const 1
i32.and
local.get 2
i32.or
i32.const 2
i32.or
i32.store
local.get 6
local.get 2
i32.add
local.tee 1
local.get 1
i32.load offset=4
i32.const 1
i32.or
i32.store offset=4
i32.const 0
local.set 8
i32.const 0
local.set 1
br 1 (;@11;)
end
local.get 5
local.get 1
local.get 7
i32.const 1
i32.and
i32.or
i32.const 2
i32.or
i32.store
local.get 6
local.get 1
i32.add
local.tee 1
local.get 8
i32.const 1
i32.or
i32.store offset=4
local.get 6
local.get 2
i32.add
local.tee 2
local.get 8
i32.store
local.get 2
local.get 2
i32.load offset=4
i32.const -2
i32.and
i32.store offset=4
end
i32.const 0
local.get 1
i32.store offset=1052020
i32.const 0
local.get 8
i32.store offset=1052012
br 5 (;@5;)
end
local.get 2
local.get 1
i32.sub
local.tee 2
i32.const 15
i32.le_u
br_if 4 (;@5;)
local.get 5
local.get 1
local.get 7
i32.const 1
i32.and
i32.or
i32.const 2
i32.or
i32.store
local.get 6
local.get 1
i32.add
local.tee 1
local.get 2
i32.const 3
i32.or
i32.store offset=4
local.get 8
local.get 8
i32.load offset=4
i32.const 1
i32.or
i32.store offset=4
local.get 1
local.get 2
call 123
br 4 (;@5;)
end
i32.const 0
i32.load offset=1052016
local.get 2
i32.add
local.tee 2
local.get 1
i32.gt_u
br_if 2 (;@6;)
br 4 (;@4;)
end
block ;; label = @8
local.get 3
local.get 2
local.get 3
local.get 2
i32.lt_u
select
local.tee 3
i32.eqz
br_if 0 (;@8;)
local.get 1
local.get 0
local.get 3
memory.copy
end
local.get 5
i32.load
local.get 2
call 135
local.get 0
call 136
local.get 1
return
end
local.get 5
i32.eqz
br_if 4 (;@2;)
local.get 2
i32.const 21
i32.shr_u
local.get 2
i32.const 2097151
i32.and
i32.const 0
i32.ne
i32.add
local.tee 5
i32.const 1
i32.shr_u
local.get 3
i32.const 21
i32.shr_u
local.get 3
i32.const 2097151
i32.and
i32.const 0
i32.ne
i32.add
local.tee 6
i32.ge_u
br_if 4 (;@2;)
local.get 6
local.get 5
i32.gt_u
br_if 4 (;@2;)
br 3 (;@3;)
end
local.get 5
local.get 1
local.get 7
i32.const 1
i32.and
i32.or
i32.const 2
i32.or
i32.store
local.get 6
local.get 1
i32.add
local.tee 7
local.get 2
local.get 1
i32.sub
local.tee 1
i32.const 1
i32.or
i32.store offset=4
i32.const 0
local.get 1
i32.store offset=1052016
i32.const 0
local.get 7
i32.store offset=1052024
end
local.get 6
br_if 1 (;@3;)
end
local.get 3
call 120
local.tee 1
i32.eqz
br_if 2 (;@1;)
block ;; label = @4
local.get 3
i32.const -4
i32.const -8
local.get 5
i32.load
local.tee 2
i32.const 3
i32.and
select
local.get 2
i32.const -8
i32.and
i32.add
local.tee 2
local.get 3
local.get 2
i32.lt_u
select
local.tee 3
i32.eqz
br_if 0 (;@4;)
local.get 1
local.get 0
local.get 3
memory.copy
end
local.get 0
call 136
local.get 1
return
end
local.get 0
local.set 4
br 1 (;@1;)
end
local.get 1
local.get 3
call 22
local.tee 5
i32.eqz
br_if 0 (;@1;)
block ;; label = @2
local.get 3
local.get 2
local.get 3
local.get 2
i32.lt_u
select
local.tee 3
i32.eqz
br_if 0 (;@2;)
local.get 5
local.get 0
local.get 3
memory.copy
end
local.get 0
local.get 1
local.get 2
call 67
local.get 5
return
end
local.get 4
)
(func (;55;) (type 4) (param i32) (result i32)
local.get 0
i32.const 255
i32.and
i32.const 2
i32.shl
i32.const 1051480
i32.add
i32.load
)
(func (;56;) (type 5) (param i32 i32) (result i32)
local.get 1
local.get 0
i32.load8_u
i32.const -1
i32.add
i32.const 255
i32.and
i32.const 2
i32.shl
local.tee 0
i32.load offset=1051420
local.get 0
i32.load offset=1051356
call 74
)
(func (;57;) (type 7) (param i32)
(local i32)
block ;; label = @1
local.get 0
i32.load8_u
i32.eqz
br_if 0 (;@1;)
local.get 0
i32.load offset=8
local.tee 1
i32.eqz
br_if 0 (;@1;)
local.get 0
i32.load offset=4
i32.const 4
local.get 1
i32.const 2
i32.shl
call 53
end
)
(func (;58;) (type 18) (param i32 i32 i32 i32) (result i32)
block ;; label = @1
local.get 0
i32.eqz
br_if 0 (;@1;)
local.get 0
return
end
local.get 1
local.get 2
local.get 3
call 33
unreachable
)
(func (;59;) (type 4) (param i32) (result i32)
(local i32 i32)
global.get 0
i32.const 32
i32.sub
local.tee 1
global.set 0
local.get 1
local.get 0
i32.store8 offset=15
local.get 1
i32.const 7
i32.store8 offset=14
i32.const 0
local.set 2
block ;; label = @1
local.get 0
i32.const 255
i32.and
i32.const 7
i32.eq
br_if 0 (;@1;)
local.get 1
i32.const 3
i32.store offset=28
local.get 1
i32.const 3
i32.store offset=20
local.get 1
local.get 1
i32.const 15
i32.add
i32.store offset=24
local.get 1
local.get 1
i32.const 14
i32.add
i32.store offset=16
i32.const 1048902
local.get 1
i32.const 16
i32.add
call 20
local.set 2
end
local.get 1
i32.const 32
i32.add
global.set 0
local.get 2
)
(func (;60;) (type 0) (param i32 i32 i32) (result i32)
(local i32)
global.get 0
i32.const 32
i32.sub
local.tee 3
global.set 0
local.get 3
local.get 1
i32.store offset=8
local.get 3
local.get 0
i32.store offset=4
local.get 3
local.get 2
i32.store offset=12
local.get 2
i32.load8_u offset=20
local.set 2
local.get 3
i32.const 8
i32.store offset=28
local.get 3
i32.const 4
i32.store offset=20
local.get 3
local.get 3
i32.const 12
i32.add
i32.store offset=24
local.get 3
local.get 3
i32.const 4
i32.add
i32.store offset=16
local.get 2
i32.const 1048945
local.get 3
i32.const 16
i32.add
call 139
local.set 2
local.get 3
i32.load offset=12
call 138
local.get 3
i32.const 32
i32.add
global.set 0
local.get 2
)
(func (;61;) (type 14) (param i32 i32 i32 i32 i32 i32) (result i64)
(local i32 i32 i32 i32 i32 i64)
global.get 0
i32.const 64
i32.sub
local.tee 6
global.set 0
local.get 6
i32.const 0
i32.const 48
memory.fill
local.get 6
i32.const 0
i32.store offset=60
local.get 6
i64.const 34359738368
i64.store offset=52 align=4
local.get 6
local.set 7
i32.const 8
local.set 8
local.get 2
local.set 9
block ;; label = @1
local.get 2
i32.const 7
i32.lt_u
br_if 0 (;@1;)
local.get 6
i32.const 52
i32.add
local.get 2
call 47
local.get 6
i32.load offset=60
local.set 9
local.get 6
i32.load offset=56
local.tee 7
local.set 8
end
local.get 2
local.get 9
local.get 2
local.get 9
i32.lt_u
select
local.set 2
local.get 7
local.set 10
block ;; label = @1
loop ;; label = @2
local.get 2
i32.eqz
br_if 1 (;@1;)
local.get 10
local.get 1
i64.load32_u
i64.store
local.get 2
i32.const -1
i32.add
local.set 2
local.get 1
i32.const 4
i32.add
local.set 1
local.get 10
i32.const 8
i32.add
local.set 10
br 0 (;@2;)
end
end
local.get 0
i32.const 255
i32.and
local.get 7
local.get 9
local.get 3
local.get 4
local.get 5
call 11
local.set 11
local.get 6
i32.load offset=52
local.get 8
call 45
local.get 6
i32.const 64
i32.add
global.set 0
local.get 11
)
(func (;62;) (type 7) (param i32)
(local i32)
block ;; label = @1
local.get 0
i32.load offset=4
local.tee 1
i32.eqz
br_if 0 (;@1;)
local.get 0
i32.load offset=8
local.get 0
i32.load8_u offset=12
call 55
local.get 1
call 67
end
)
(func (;63;) (type 1) (param i32 i32 i32)
(local i32 i32 i32 i32 i32)
global.get 0
i32.const 32
i32.sub
local.tee 3
global.set 0
local.get 0
i32.load offset=20
local.tee 4
i32.load
i32.load
local.set 5
local.get 0
i32.load offset=4
i32.load
local.set 6
local.get 0
i32.load offset=8
i32.load
local.set 7
local.get 0
i32.load
i32.load
local.set 0
local.get 3
local.get 4
i32.load offset=4
local.tee 4
i64.load
i64.store offset=8
local.get 3
local.get 4
v128.load offset=8 align=8
v128.store offset=16 align=8
local.get 3
i32.const 8
i32.add
local.get 0
local.get 1
i32.mul
local.tee 1
local.get 6
local.get 1
i32.const 3
i32.shl
i32.add
local.get 7
local.get 1
i32.sub
local.tee 1
local.get 0
local.get 1
local.get 0
i32.lt_u
select
local.get 5
call_indirect (type 2)
local.get 3
i32.const 32
i32.add
global.set 0
)
(func (;64;) (type 7) (param i32)
block ;; label = @1
local.get 0
i32.eqz
br_if 0 (;@1;)
local.get 0
i32.const 8
i32.const 8
call 67
end
)
(func (;65;) (type 1) (param i32 i32 i32)
local.get 0
local.get 1
local.get 1
call 63
)
(func (;66;) (type 2) (param i32 i32 i32 i32)
(local i32 i64)
global.get 0
i32.const 32
i32.sub
local.tee 4
global.set 0
block ;; label = @1
block ;; label = @2
block ;; label = @3
local.get 0
local.get 2
i32.gt_u
br_if 0 (;@3;)
local.get 1
local.get 2
i32.gt_u
br_if 1 (;@2;)
i32.const 9
i64.extend_i32_u
i64.const 32
i64.shl
local.set 5
local.get 0
local.get 1
i32.le_u
br_if 2 (;@1;)
local.get 4
local.get 0
i32.store offset=8
local.get 4
local.get 1
i32.store offset=12
local.get 4
local.get 5
local.get 4
i32.const 12
i32.add
i64.extend_i32_u
i64.or
i64.store offset=24
local.get 4
local.get 5
local.get 4
i32.const 8
i32.add
i64.extend_i32_u
i64.or
i64.store offset=16
i32.const 1048590
local.get 4
i32.const 16
i32.add
local.get 3
call 37
unreachable
end
local.get 4
local.get 0
i32.store offset=8
local.get 4
local.get 2
i32.store offset=12
local.get 4
i32.const 9
i64.extend_i32_u
i64.const 32
i64.shl
local.tee 5
local.get 4
i32.const 12
i32.add
i64.extend_i32_u
i64.or
i64.store offset=24
local.get 4
local.get 5
local.get 4
i32.const 8
i32.add
i64.extend_i32_u
i64.or
i64.store offset=16
i32.const 1048727
local.get 4
i32.const 16
i32.add
local.get 3
call 37
unreachable
end
local.get 4
local.get 1
i32.store offset=8
local.get 4
local.get 2
i32.store offset=12
local.get 4
i32.const 9
i64.extend_i32_u
i64.const 32
i64.shl
local.tee 5
local.get 4
i32.const 12
i32.add
i64.extend_i32_u
i64.or
i64.store offset=24
local.get 4
local.get 5
local.get 4
i32.const 8
i32.add
i64.extend_i32_u
i64.or
i64.store offset=16
i32.const 1048784
local.get 4
i32.const 16
i32.add
local.get 3
call 37
unreachable
end
local.get 4
local.get 1
i32.store offset=8
local.get 4
local.get 2
i32.store offset=12
local.get 4
local.get 5
local.get 4
i32.const 12
i32.add
i64.extend_i32_u
i64.or
i64.store offset=24
local.get 4
local.get 5
local.get 4
i32.const 8
i32.add
i64.extend_i32_u
i64.or
i64.store offset=16
i32.const 1048784
local.get 4
i32.const 16
i32.add
local.get 3
call 37
unreachable
)
(func (;67;) (type 1) (param i32 i32 i32)
(local i32)
block ;; label = @1
block ;; label = @2
i32.const 0
i32.load offset=1134000
local.tee 3
i32.eqz
br_if 0 (;@2;)
local.get 3
call 117
br 1 (;@1;)
end
block ;; label = @2
block ;; label = @3
local.get 1
i32.const 2097152
i32.gt_u
br_if 0 (;@3;)
local.get 2
i32.const 2097151
i32.gt_u
br_if 1 (;@2;)
end
block ;; label = @3
local.get 0
i32.const 1052064
i32.sub
i32.const 81920
i32.lt_u
br_if 0 (;@3;)
local.get 0
i32.const -4
i32.add
i32.load
local.get 2
call 135
local.get 0
call 136
return
end
i32.const 0
i32.const 0
i32.load offset=1133988
i32.const -1
i32.add
local.tee 1
i32.store offset=1133988
i32.const 0
local.set 3
block ;; label = @3
local.get 1
i32.eqz
br_if 0 (;@3;)
local.get 0
i32.const 1133984
i32.const 0
i32.load offset=1133984
local.tee 1
i32.sub
i32.ne
br_if 2 (;@1;)
local.get 1
local.get 2
i32.const 15
i32.add
i32.const -16
i32.and
i32.sub
local.set 3
end
i32.const 0
local.get 3
i32.store offset=1133984
return
end
local.get 0
call 10
return
end
)
(func (;68;) (type 3) (result i32)
i32.const 10
call 69
)
(func (;69;) (type 4) (param i32) (result i32)
(local i32 i64)
i32.const 0
local.set 1
i32.const 0
i32.const 0
i64.load offset=1052048
local.tee 2
i64.const 1
i64.add
i64.store offset=1052048
block ;; label = @1
block ;; label = @2
block ;; label = @3
local.get 2
i64.const 0
i64.ne
br_if 0 (;@3;)
block ;; label = @4
i32.const 0
i32.load offset=1051592
i32.const 2147483647
i32.and
i32.eqz
br_if 0 (;@4;)
call 113
i32.eqz
br_if 3 (;@1;)
end
i32.const 0
i32.load offset=1051580
br_if 1 (;@2;)
i32.const 0
i32.const 1
i32.store offset=1051584
end
block ;; label = @3
local.get 0
call_indirect (type 3)
local.tee 0
i32.eqz
br_if 0 (;@3;)
block ;; label = @4
block ;; label = @5
local.get 0
i32.load offset=12
local.tee 1
i32.eqz
br_if 0 (;@5;)
local.get 1
local.get 0
i32.load offset=16
i32.load offset=12
call_indirect (type 4)
br_if 1 (;@4;)
end
local.get 0
i32.load offset=4
local.get 0
i32.load offset=8
call 13
end
local.get 0
i32.load8_u offset=20
local.set 1
local.get 0
call 138
i32.const 2
i32.const 1
local.get 1
select
local.set 1
end
local.get 1
return
end
unreachable
end
i32.const 1050296
i32.const 105
i32.const 1050348
call 37
unreachable
)
(func (;70;) (type 3) (result i32)
i32.const 11
call 69
)
(func (;71;) (type 19)
i32.const 1049832
i32.const 35
i32.const 1049852
call 37
unreachable
)
(func (;72;) (type 6) (param i32 i32)
local.get 1
local.get 0
call 112
unreachable
)
(func (;73;) (type 5) (param i32 i32) (result i32)
local.get 1
local.get 0
i32.load
local.get 0
i32.load offset=4
call 74
)
(func (;74;) (type 0) (param i32 i32 i32) (result i32)
(local i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)
block ;; label = @1
block ;; label = @2
local.get 0
i32.load offset=8
local.tee 3
i32.const 402653184
i32.and
i32.eqz
br_if 0 (;@2;)
block ;; label = @3
block ;; label = @4
block ;; label = @5
block ;; label = @6
block ;; label = @7
local.get 3
i32.const 268435456
i32.and
i32.eqz
br_if 0 (;@7;)
local.get 0
i32.load16_u offset=14
local.tee 4
br_if 1 (;@6;)
i32.const 0
local.set 2
br 2 (;@5;)
end
block ;; label = @7
local.get 2
i32.const 16
i32.lt_u
br_if 0 (;@7;)
local.get 2
local.get 1
local.get 1
i32.const 3
i32.add
i32.const -4
i32.and
local.tee 5
i32.sub
local.tee 6
i32.add
local.tee 7
i32.const 3
i32.and
local.set 8
i32.const 0
local.set 9
i32.const 0
local.set 4
block ;; label = @8
local.get 1
local.get 5
i32.eq
br_if 0 (;@8;)
i32.const 0
local.set 4
local.get 1
local.set 10
loop ;; label = @9
local.get 4
local.get 10
i32.load8_s
i32.const -65
i32.gt_s
i32.add
local.set 4
local.get 10
i32.const 1
i32.add
local.set 10
local.get 6
i32.const 1
i32.add
local.tee 6
br_if 0 (;@9;)
end
end
block ;; label = @8
local.get 8
i32.eqz
br_if 0 (;@8;)
local.get 5
local.get 7
i32.const 2147483644
i32.and
i32.add
local.set 10
i32.const 0
local.set 9
loop ;; label = @9
local.get 9
local.get 10
i32.load8_s
i32.const -65
i32.gt_s
i32.add
local.set 9
local.get 10
i32.const 1
i32.add
local.set 10
local.get 8
i32.const -1
i32.add
local.tee 8
br_if 0 (;@9;)
end
end
local.get 7
i32.const 2
i32.shr_u
local.set 6
local.get 9
local.get 4
i32.add
local.set 4
loop ;; label = @8
local.get 5
local.set 7
local.get 6
i32.eqz
br_if 5 (;@3;)
local.get 6
i32.const 192
local.get 6
i32.const 192
i32.lt_u
select
local.tee 11
i32.const 3
i32.and
local.set 12
block ;; label = @9
block ;; label = @10
local.get 11
i32.const 2
i32.shl
local.tee 13
i32.const 1008
i32.and
local.tee 10
br_if 0 (;@10;)
i32.const 0
local.set 9
br 1 (;@9;)
end
local.get 7
local.get 10
i32.add
local.set 5
i32.const 0
local.set 9
local.get 7
local.set 10
loop ;; label = @10
local.get 10
i32.const 12
i32.add
i32.load
local.tee 8
i32.const -1
i32.xor
i32.const 7
i32.shr_u
local.get 8
i32.const 6
i32.shr_u
i32.or
i32.const 16843009
i32.and
local.get 10
i32.const 8
i32.add
i32.load
local.tee 8
i32.const -1
i32.xor
i32.const 7
i32.shr_u
local.get 8
i32.const 6
i32.shr_u
i32.or
i32.const 16843009
i32.and
local.get 10
i32.const 4
i32.add
i32.load
local.tee 8
i32.const -1
i32.xor
i32.const 7
i32.shr_u
local.get 8
i32.const 6
i32.shr_u
i32.or
i32.const 16843009
i32.and
local.get 10
i32.load
local.tee 8
i32.const -1
i32.xor
i32.const 7
i32.shr_u
local.get 8
i32.const 6
i32.shr_u
i32.or
i32.const 16843009
i32.and
local.get 9
i32.add
i32.add
i32.add
i32.add
local.set 9
local.get 10
i32.const 16
i32.add
local.tee 10
local.get 5
i32.ne
br_if 0 (;@10;)
end
end
local.get 6
local.get 11
i32.sub
local.set 6
local.get 7
local.get 13
i32.add
local.set 5
local.get 9
i32.const 8
i32.shr_u
i32.const 16711935
i32.and
local.get 9
i32.const 16711935
i32.and
i32.add
i32.const 65537
i32.mul
i32.const 16
i32.shr_u
local.get 4
i32.add
local.set 4
local.get 12
i32.eqz
br_if 0 (;@8;)
end
local.get 12
i32.const 2
i32.shl
local.set 8
local.get 7
local.get 11
i32.const 252
i32.and
i32.const 2
i32.shl
i32.add
local.set 10
i32.const 0
local.set 9
loop ;; label = @8
local.get 10
i32.load
local.tee 5
i32.const -1
i32.xor
i32.const 7
i32.shr_u
local.get 5
i32.const 6
i32.shr_u
i32.or
i32.const 16843009
i32.and
local.get 9
i32.add
local.set 9
local.get 10
i32.const 4
i32.add
local.set 10
local.get 8
i32.const -4
i32.add
local.tee 8
br_if 0 (;@8;)
end
local.get 9
i32.const 8
i32.shr_u
i32.const 16711935
i32.and
local.get 9
i32.const 16711935
i32.and
i32.add
i32.const 65537
i32.mul
i32.const 16
i32.shr_u
local.get 4
i32.add
local.set 4
br 4 (;@3;)
end
i32.const 0
local.set 4
local.get 2
i32.eqz
br_if 3 (;@3;)
local.get 1
local.set 10
local.get 2
local.set 9
loop ;; label = @7
local.get 4
local.get 10
i32.load8_s
i32.const -65
i32.gt_s
i32.add
local.set 4
local.get 10
i32.const 1
i32.add
local.set 10
local.get 9
i32.const -1
i32.add
local.tee 9
br_if 0 (;@7;)
br 4 (;@3;)
end
end
local.get 1
local.get 2
i32.add
local.set 5
i32.const 0
local.set 2
local.get 1
local.set 9
local.get 4
local.set 8
loop ;; label = @6
local.get 9
local.tee 10
local.get 5
i32.eq
br_if 2 (;@4;)
block ;; label = @7
block ;; label = @8
local.get 10
i32.load8_s
local.tee 9
i32.const -1
i32.le_s
br_if 0 (;@8;)
local.get 10
i32.const 1
i32.add
local.set 9
br 1 (;@7;)
end
block ;; label = @8
local.get 9
i32.const -32
i32.ge_u
br_if 0 (;@8;)
local.get 10
i32.const 2
i32.add
local.set 9
br 1 (;@7;)
end
local.get 10
i32.const 4
i32.const 3
local.get 9
i32.const -17
i32.gt_u
select
i32.add
local.set 9
end
local.get 9
local.get 10
i32.sub
local.get 2
i32.add
local.set 2
local.get 8
i32.const -1
i32.add
local.tee 8
br_if 0 (;@6;)
end
end
i32.const 0
local.set 8
end
local.get 4
local.get 8
i32.sub
local.set 4
end
local.get 4
local.get 0
i32.load16_u offset=12
local.tee 10
i32.ge_u
br_if 0 (;@2;)
local.get 10
local.get 4
i32.sub
local.set 7
i32.const 0
local.set 10
i32.const 0
local.set 6
block ;; label = @3
block ;; label = @4
block ;; label = @5
local.get 3
i32.const 29
i32.shr_u
i32.const 3
i32.and
br_table 2 (;@3;) 0 (;@5;) 1 (;@4;) 2 (;@3;) 2 (;@3;)
end
local.get 7
local.set 6
br 1 (;@3;)
end
local.get 7
i32.const 65534
i32.and
i32.const 1
i32.shr_u
local.set 6
end
local.get 3
i32.const 2097151
i32.and
local.set 4
local.get 0
i32.load offset=4
local.set 8
local.get 0
i32.load
local.set 5
block ;; label = @3
loop ;; label = @4
local.get 10
i32.const 65535
i32.and
local.get 6
i32.const 65535
i32.and
i32.ge_u
br_if 1 (;@3;)
i32.const 1
local.set 9
local.get 10
i32.const 1
i32.add
local.set 10
local.get 5
local.get 4
local.get 8
i32.load offset=16
call_indirect (type 5)
br_if 3 (;@1;)
br 0 (;@4;)
end
end
i32.const 1
local.set 9
local.get 5
local.get 1
local.get 2
local.get 8
i32.load offset=12
call_indirect (type 0)
br_if 1 (;@1;)
local.get 7
local.get 6
i32.sub
i32.const 65535
i32.and
local.set 6
i32.const 0
local.set 10
loop ;; label = @3
block ;; label = @4
local.get 10
i32.const 65535
i32.and
local.get 6
i32.lt_u
br_if 0 (;@4;)
i32.const 0
return
end
i32.const 1
local.set 9
local.get 10
i32.const 1
i32.add
local.set 10
local.get 5
local.get 4
local.get 8
i32.load offset=16
call_indirect (type 5)
br_if 2 (;@1;)
br 0 (;@3;)
end
end
local.get 0
i32.load
local.get 1
local.get 2
local.get 0
i32.load offset=4
i32.load offset=12
call_indirect (type 0)
local.set 9
end
local.get 9
)
(func (;75;) (type 5) (param i32 i32) (result i32)
local.get 0
i32.load
local.get 1
local.get 0
i32.load offset=4
i32.load offset=12
call_indirect (type 5)
)
(func (;76;) (type 7) (param i32)
(local i32 i64)
global.get 0
i32.const 16
i32.sub
local.tee 1
global.set 0
local.get 0
i64.load align=4
local.set 2
local.get 1
local.get 0
i32.store offset=12
local.get 1
local.get 2
i64.store offset=4 align=4
local.get 1
i32.const 4
i32.add
call 95
unreachable
)
(func (;77;) (type 18) (param i32 i32 i32 i32) (result i32)
(local i32 i32 i32 i32 i32 i32 i32 i32)
global.get 0
i32.const 16
i32.sub
local.tee 4
global.set 0
block ;; label = @1
block ;; label = @2
block ;; label = @3
local.get 3
i32.const 1
i32.and
br_if 0 (;@3;)
local.get 2
i32.load8_u
local.tee 5
br_if 1 (;@2;)
i32.const 0
local.set 5
br 2 (;@1;)
end
local.get 0
local.get 2
local.get 3
i32.const 1
i32.shr_u
local.get 1
i32.load offset=12
call_indirect (type 0)
local.set 5
br 1 (;@1;)
end
local.get 1
i32.load offset=12
local.set 6
i32.const 0
local.set 7
loop ;; label = @2
local.get 2
i32.const 1
i32.add
local.set 8
block ;; label = @3
block ;; label = @4
block ;; label = @5
block ;; label = @6
block ;; label = @7
local.get 5
i32.extend8_s
i32.const -1
i32.gt_s
br_if 0 (;@7;)
local.get 5
i32.const 255
i32.and
local.tee 9
i32.const 128
i32.eq
br_if 1 (;@6;)
local.get 9
i32.const 192
i32.ne
br_if 3 (;@4;)
local.get 4
local.get 1
i32.store offset=4
local.get 4
local.get 0
i32.store
local.get 4
i64.const 1610612768
i64.store offset=8 align=4
local.get 3
local.get 7
i32.const 3
i32.shl
i32.add
local.tee 5
i32.load
local.get 4
local.get 5
i32.load offset=4
call_indirect (type 5)
i32.eqz
br_if 2 (;@5;)
i32.const 1
local.set 5
br 6 (;@1;)
end
block ;; label = @7
local.get 0
local.get 8
local.get 5
i32.const 255
i32.and
local.tee 5
local.get 6
call_indirect (type 0)
br_if 0 (;@7;)
local.get 8
local.get 5
i32.add
local.set 2
br 4 (;@3;)
end
i32.const 1
local.set 5
br 5 (;@1;)
end
block ;; label = @6
local.get 0
local.get 2
i32.const 3
i32.add
local.tee 5
local.get 2
i32.load16_u offset=1 align=1
local.tee 2
local.get 6
call_indirect (type 0)
br_if 0 (;@6;)
local.get 5
local.get 2
i32.add
local.set 2
br 3 (;@3;)
end
i32.const 1
local.set 5
br 4 (;@1;)
end
local.get 7
i32.const 1
i32.add
local.set 7
local.get 8
local.set 2
br 1 (;@3;)
end
i32.const 1610612768
local.set 10
block ;; label = @4
local.get 5
i32.const 1
i32.and
i32.eqz
br_if 0 (;@4;)
local.get 2
i32.const 5
i32.add
local.set 8
local.get 2
i32.load offset=1 align=1
local.set 10
end
i32.const 0
local.set 9
block ;; label = @4
block ;; label = @5
local.get 5
i32.const 2
i32.and
br_if 0 (;@5;)
i32.const 0
local.set 11
local.get 8
local.set 2
br 1 (;@4;)
end
local.get 8
i32.const 2
i32.add
local.set 2
local.get 8
i32.load16_u align=1
local.set 11
end
block ;; label = @4
block ;; label = @5
local.get 5
i32.const 4
i32.and
br_if 0 (;@5;)
local.get 2
local.set 8
br 1 (;@4;)
end
local.get 2
i32.const 2
i32.add
local.set 8
local.get 2
i32.load16_u align=1
local.set 9
end
block ;; label = @4
block ;; label = @5
local.get 5
i32.const 8
i32.and
br_if 0 (;@5;)
local.get 8
local.set 2
br 1 (;@4;)
end
local.get 8
i32.const 2
i32.add
local.set 2
local.get 8
i32.load16_u align=1
local.set 7
end
block ;; label = @4
local.get 5
i32.const 16
i32.and
i32.eqz
br_if 0 (;@4;)
local.get 3
local.get 11
i32.const 65535
i32.and
i32.const 3
i32.shl
i32.add
i32.load16_u offset=4
local.set 11
end
block ;; label = @4
local.get 5
i32.const 32
i32.and
i32.eqz
br_if 0 (;@4;)
local.get 3
local.get 9
i32.const 65535
i32.and
i32.const 3
i32.shl
i32.add
i32.load16_u offset=4
local.set 9
end
local.get 4
local.get 9
i32.store16 offset=14
local.get 4
local.get 11
i32.store16 offset=12
local.get 4
local.get 10
i32.store offset=8
local.get 4
local.get 1
i32.store offset=4
local.get 4
local.get 0
i32.store
block ;; label = @4
local.get 3
local.get 7
i32.const 3
i32.shl
i32.add
local.tee 5
i32.load
local.get 4
local.get 5
i32.load offset=4
call_indirect (type 5)
i32.eqz
br_if 0 (;@4;)
i32.const 1
local.set 5
br 3 (;@1;)
end
local.get 7
i32.const 1
i32.add
local.set 7
end
local.get 2
i32.load8_u
local.tee 5
br_if 0 (;@2;)
end
i32.const 0
local.set 5
end
local.get 4
i32.const 16
i32.add
global.set 0
local.get 5
)
(func (;78;) (type 0) (param i32 i32 i32) (result i32)
(local i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)
local.get 0
i32.load offset=4
local.set 3
local.get 0
i32.load
local.set 4
local.get 0
i32.load offset=8
local.set 5
i32.const 0
local.set 6
i32.const 0
local.set 7
i32.const 0
local.set 8
i32.const 0
local.set 9
block ;; label = @1
loop ;; label = @2
local.get 9
i32.const 1
i32.and
br_if 1 (;@1;)
block ;; label = @3
block ;; label = @4
local.get 2
local.get 8
i32.lt_u
br_if 0 (;@4;)
loop ;; label = @5
local.get 1
local.get 8
i32.add
local.set 9
block ;; label = @6
block ;; label = @7
block ;; label = @8
block ;; label = @9
block ;; label = @10
block ;; label = @11
local.get 2
local.get 8
i32.sub
local.tee 10
i32.const 7
i32.gt_u
br_if 0 (;@11;)
local.get 2
local.get 8
i32.ne
br_if 1 (;@10;)
local.get 2
local.set 8
br 7 (;@4;)
end
local.get 9
i32.const 3
i32.add
i32.const -4
i32.and
local.tee 0
local.get 9
i32.eq
br_if 1 (;@9;)
local.get 0
local.get 9
i32.sub
local.set 11
i32.const 0
local.set 0
loop ;; label = @11
local.get 9
local.get 0
i32.add
i32.load8_u
i32.const 10
i32.eq
br_if 5 (;@6;)
local.get 11
local.get 0
i32.const 1
i32.add
local.tee 0
i32.ne
br_if 0 (;@11;)
end
local.get 11
local.get 10
i32.const -8
i32.add
local.tee 12
i32.gt_u
br_if 3 (;@7;)
br 2 (;@8;)
end
i32.const 0
local.set 0
loop ;; label = @10
local.get 9
local.get 0
i32.add
i32.load8_u
i32.const 10
i32.eq
br_if 4 (;@6;)
local.get 10
local.get 0
i32.const 1
i32.add
local.tee 0
i32.ne
br_if 0 (;@10;)
end
local.get 2
local.set 8
br 5 (;@4;)
end
local.get 10
i32.const -8
i32.add
local.set 12
i32.const 0
local.set 11
end
loop ;; label = @8
i32.const 16843008
local.get 9
local.get 11
i32.add
local.tee 0
i32.load
local.tee 13
i32.const 168430090
i32.xor
i32.sub
local.get 13
i32.or
i32.const 16843008
local.get 0
i32.const 4
i32.add
i32.load
local.tee 0
i32.const 168430090
i32.xor
i32.sub
local.get 0
i32.or
i32.and
i32.const -2139062144
i32.and
i32.const -2139062144
i32.ne
br_if 1 (;@7;)
local.get 11
i32.const 8
i32.add
local.tee 11
local.get 12
i32.le_u
br_if 0 (;@8;)
end
end
block ;; label = @7
local.get 10
local.get 11
i32.ne
br_if 0 (;@7;)
local.get 2
local.set 8
br 3 (;@4;)
end
local.get 9
local.get 11
i32.add
local.set 13
local.get 2
local.get 11
i32.sub
local.get 8
i32.sub
local.set 10
i32.const 0
local.set 0
block ;; label = @7
loop ;; label = @8
local.get 13
local.get 0
i32.add
i32.load8_u
i32.const 10
i32.eq
br_if 1 (;@7;)
local.get 10
local.get 0
i32.const 1
i32.add
local.tee 0
i32.ne
br_if 0 (;@8;)
end
local.get 2
local.set 8
br 3 (;@4;)
end
local.get 0
local.get 11
i32.add
local.set 0
end
local.get 8
local.get 0
i32.add
local.tee 11
i32.const 1
i32.add
local.set 8
block ;; label = @6
local.get 11
local.get 2
i32.ge_u
br_if 0 (;@6;)
local.get 9
local.get 0
i32.add
i32.load8_u
i32.const 10
i32.ne
br_if 0 (;@6;)
i32.const 0
local.set 9
local.get 8
local.set 13
local.get 8
local.set 0
br 3 (;@3;)
end
local.get 2
local.get 8
i32.ge_u
br_if 0 (;@5;)
end
end
local.get 2
local.get 7
i32.eq
br_if 2 (;@1;)
i32.const 1
local.set 9
local.get 7
local.set 13
local.get 2
local.set 0
end
block ;; label = @3
block ;; label = @4
local.get 5
i32.load8_u
i32.eqz
br_if 0 (;@4;)
local.get 4
i32.const 1050117
i32.const 4
local.get 3
i32.load offset=12
call_indirect (type 0)
br_if 1 (;@3;)
end
local.get 0
local.get 7
i32.sub
local.set 10
i32.const 0
local.set 11
block ;; label = @4
local.get 0
local.get 7
i32.eq
br_if 0 (;@4;)
local.get 1
local.get 0
i32.add
i32.const -1
i32.add
i32.load8_u
i32.const 10
i32.eq
local.set 11
end
local.get 1
local.get 7
i32.add
local.set 0
local.get 5
local.get 11
i32.store8
local.get 13
local.set 7
local.get 4
local.get 0
local.get 10
local.get 3
i32.load offset=12
call_indirect (type 0)
i32.eqz
br_if 1 (;@2;)
end
end
i32.const 1
local.set 6
end
local.get 6
)
(func (;79;) (type 5) (param i32 i32) (result i32)
(local i32 i32)
local.get 0
i32.load offset=4
local.set 2
local.get 0
i32.load
local.set 3
block ;; label = @1
local.get 0
i32.load offset=8
local.tee 0
i32.load8_u
i32.eqz
br_if 0 (;@1;)
local.get 3
i32.const 1050117
i32.const 4
local.get 2
i32.load offset=12
call_indirect (type 0)
i32.eqz
br_if 0 (;@1;)
i32.const 1
return
end
local.get 0
local.get 1
i32.const 10
i32.eq
i32.store8
local.get 3
local.get 1
local.get 2
i32.load offset=16
call_indirect (type 5)
)
(func (;80;) (type 0) (param i32 i32 i32) (result i32)
local.get 0
i32.const 1049892
local.get 1
local.get 2
call 77
)
(func (;81;) (type 20) (param i32 i32 i32 i32 i32) (result i32)
(local i32 i32 i32 i32 i32 i32 i32 i32 i64)
local.get 0
i32.load offset=8
local.tee 5
i32.const 2097152
i32.and
local.tee 6
i32.const 21
i32.shr_u
local.get 4
i32.add
local.set 7
block ;; label = @1
block ;; label = @2
local.get 5
i32.const 8388608
i32.and
br_if 0 (;@2;)
i32.const 0
local.set 1
br 1 (;@1;)
end
i32.const 0
local.set 8
block ;; label = @2
local.get 2
i32.eqz
br_if 0 (;@2;)
local.get 1
local.set 9
local.get 2
local.set 10
loop ;; label = @3
local.get 8
local.get 9
i32.load8_s
i32.const -65
i32.gt_s
i32.add
local.set 8
local.get 9
i32.const 1
i32.add
local.set 9
local.get 10
i32.const -1
i32.add
local.tee 10
br_if 0 (;@3;)
end
end
local.get 8
local.get 7
i32.add
local.set 7
end
i32.const 43
i32.const 1114112
local.get 6
select
local.set 11
block ;; label = @1
block ;; label = @2
local.get 7
local.get 0
i32.load16_u offset=12
local.tee 6
i32.ge_u
br_if 0 (;@2;)
block ;; label = @3
block ;; label = @4
block ;; label = @5
local.get 5
i32.const 16777216
i32.and
br_if 0 (;@5;)
local.get 6
local.get 7
i32.sub
local.set 12
i32.const 0
local.set 9
i32.const 0
local.set 6
block ;; label = @6
block ;; label = @7
block ;; label = @8
local.get 5
i32.const 29
i32.shr_u
i32.const 3
i32.and
br_table 2 (;@6;) 0 (;@8;) 1 (;@7;) 0 (;@8;) 2 (;@6;)
end
local.get 12
local.set 6
br 1 (;@6;)
end
local.get 12
i32.const 65534
i32.and
i32.const 1
i32.shr_u
local.set 6
end
local.get 5
i32.const 2097151
i32.and
local.set 5
local.get 0
i32.load offset=4
local.set 7
local.get 0
i32.load
local.set 10
loop ;; label = @6
local.get 9
i32.const 65535
i32.and
local.get 6
i32.const 65535
i32.and
i32.ge_u
br_if 2 (;@4;)
i32.const 1
local.set 8
local.get 9
i32.const 1
i32.add
local.set 9
local.get 10
local.get 5
local.get 7
i32.load offset=16
call_indirect (type 5)
i32.eqz
br_if 0 (;@6;)
br 5 (;@1;)
end
end
local.get 0
local.get 0
i64.load offset=8 align=4
local.tee 13
i32.wrap_i64
i32.const -1612709888
i32.and
i32.const 536870960
i32.or
i32.store offset=8
i32.const 1
local.set 8
local.get 0
i32.load
local.tee 10
local.get 0
i32.load offset=4
local.tee 5
local.get 11
local.get 1
local.get 2
call 82
br_if 3 (;@1;)
i32.const 0
local.set 9
local.get 6
local.get 7
i32.sub
i32.const 65535
i32.and
local.set 7
loop ;; label = @5
local.get 9
i32.const 65535
i32.and
local.get 7
i32.ge_u
br_if 2 (;@3;)
i32.const 1
local.set 8
local.get 9
i32.const 1
i32.add
local.set 9
local.get 10
i32.const 48
local.get 5
i32.load offset=16
call_indirect (type 5)
i32.eqz
br_if 0 (;@5;)
br 4 (;@1;)
end
end
i32.const 1
local.set 8
local.get 10
local.get 7
local.get 11
local.get 1
local.get 2
call 82
br_if 2 (;@1;)
local.get 10
local.get 3
local.get 4
local.get 7
i32.load offset=12
call_indirect (type 0)
br_if 2 (;@1;)
local.get 12
local.get 6
i32.sub
i32.const 65535
i32.and
local.set 0
i32.const 0
local.set 9
loop ;; label = @4
block ;; label = @5
local.get 9
i32.const 65535
i32.and
local.get 0
i32.lt_u
br_if 0 (;@5;)
i32.const 0
return
end
i32.const 1
local.set 8
local.get 9
i32.const 1
i32.add
local.set 9
local.get 10
local.get 5
local.get 7
i32.load offset=16
call_indirect (type 5)
i32.eqz
br_if 0 (;@4;)
br 3 (;@1;)
end
end
i32.const 1
local.set 8
local.get 10
local.get 3
local.get 4
local.get 5
i32.load offset=12
call_indirect (type 0)
br_if 1 (;@1;)
local.get 0
local.get 13
i64.store offset=8 align=4
i32.const 0
return
end
i32.const 1
local.set 8
local.get 0
i32.load
local.tee 9
local.get 0
i32.load offset=4
local.tee 10
local.get 11
local.get 1
local.get 2
call 82
br_if 0 (;@1;)
local.get 9
local.get 3
local.get 4
local.get 10
i32.load offset=12
call_indirect (type 0)
local.set 8
end
local.get 8
)
(func (;82;) (type 20) (param i32 i32 i32 i32 i32) (result i32)
block ;; label = @1
local.get 2
i32.const 1114112
i32.eq
br_if 0 (;@1;)
local.get 0
local.get 2
local.get 1
i32.load offset=16
call_indirect (type 5)
i32.eqz
br_if 0 (;@1;)
i32.const 1
return
end
block ;; label = @1
local.get 3
br_if 0 (;@1;)
i32.const 0
return
end
local.get 0
local.get 3
local.get 4
local.get 1
i32.load offset=12
call_indirect (type 0)
)
(func (;83;) (type 5) (param i32 i32) (result i32)
(local i32 i32 i32 i32 i32 i32 i32)
global.get 0
i32.const 16
i32.sub
local.tee 2
global.set 0
i32.const 10
local.set 3
local.get 0
i32.load
local.tee 4
local.set 5
block ;; label = @1
local.get 4
i32.const 1000
i32.lt_u
br_if 0 (;@1;)
i32.const 10
local.set 3
local.get 4
local.set 5
loop ;; label = @2
local.get 2
i32.const 6
i32.add
local.get 3
i32.add
local.tee 6
i32.const -4
i32.add
local.get 5
local.tee 0
local.get 0
i32.const 10000
i32.div_u
local.tee 5
i32.const 10000
i32.mul
i32.sub
local.tee 7
i32.const 65535
i32.and
i32.const 100
i32.div_u
local.tee 8
i32.const 1
i32.shl
i32.load16_u offset=1049916 align=1
i32.store16 align=1
local.get 6
i32.const -2
i32.add
local.get 7
local.get 8
i32.const 100
i32.mul
i32.sub
i32.const 65535
i32.and
i32.const 1
i32.shl
i32.load16_u offset=1049916 align=1
i32.store16 align=1
local.get 3
i32.const -4
i32.add
local.set 3
local.get 0
i32.const 9999999
i32.gt_u
br_if 0 (;@2;)
end
end
block ;; label = @1
block ;; label = @2
local.get 5
i32.const 9
i32.gt_u
br_if 0 (;@2;)
local.get 5
local.set 0
br 1 (;@1;)
end
local.get 2
i32.const 6
i32.add
local.get 3
i32.const -2
i32.add
local.tee 3
i32.add
local.get 5
local.get 5
i32.const 65535
i32.and
i32.const 100
i32.div_u
local.tee 0
i32.const 100
i32.mul
i32.sub
i32.const 65535
i32.and
i32.const 1
i32.shl
i32.load16_u offset=1049916 align=1
i32.store16 align=1
end
block ;; label = @1
block ;; label = @2
local.get 4
i32.eqz
br_if 0 (;@2;)
local.get 0
i32.eqz
br_if 1 (;@1;)
end
local.get 2
i32.const 6
i32.add
local.get 3
i32.const -1
i32.add
local.tee 3
i32.add
local.get 0
i32.const 1
i32.shl
i32.load8_u offset=1049917
i32.store8
end
local.get 1
i32.const 1
i32.const 0
local.get 2
i32.const 6
i32.add
local.get 3
i32.add
i32.const 10
local.get 3
i32.sub
call 81
local.set 3
local.get 2
i32.const 16
i32.add
global.set 0
local.get 3
)
(func (;84;) (type 1) (param i32 i32 i32)
local.get 0
local.get 1
i32.const 1
i32.shl
i32.const 1
i32.or
local.get 2
call 37
unreachable
)
(func (;85;) (type 1) (param i32 i32 i32)
(local i32 i64)
global.get 0
i32.const 32
i32.sub
local.tee 3
global.set 0
local.get 3
local.get 1
i32.store offset=12
local.get 3
local.get 0
i32.store offset=8
local.get 3
i32.const 9
i64.extend_i32_u
i64.const 32
i64.shl
local.tee 4
local.get 3
i32.const 8
i32.add
i64.extend_i32_u
i64.or
i64.store offset=24
local.get 3
local.get 4
local.get 3
i32.const 12
i32.add
i64.extend_i32_u
i64.or
i64.store offset=16
i32.const 1048630
local.get 3
i32.const 16
i32.add
local.get 2
call 37
unreachable
)
(func (;86;) (type 0) (param i32 i32 i32) (result i32)
(local i32 i32 i32 i32)
global.get 0
i32.const 32
i32.sub
local.tee 3
global.set 0
i32.const 1
local.set 4
block ;; label = @1
local.get 0
i32.load8_u offset=4
br_if 0 (;@1;)
local.get 0
i32.load8_u offset=5
local.set 5
block ;; label = @2
block ;; label = @3
local.get 0
i32.load
local.tee 6
i32.load8_u offset=10
i32.const 128
i32.and
br_if 0 (;@3;)
i32.const 1
local.set 4
local.get 5
i32.const 1
i32.and
i32.eqz
br_if 1 (;@2;)
local.get 6
i32.load
i32.const 1049884
i32.const 2
local.get 6
i32.load offset=4
i32.load offset=12
call_indirect (type 0)
i32.eqz
br_if 1 (;@2;)
br 2 (;@1;)
end
i32.const 1
local.set 4
block ;; label = @3
local.get 5
i32.const 1
i32.and
br_if 0 (;@3;)
local.get 6
i32.load
i32.const 1049888
i32.const 1
local.get 6
i32.load offset=4
i32.load offset=12
call_indirect (type 0)
br_if 2 (;@1;)
end
i32.const 1
local.set 4
local.get 3
i32.const 1
i32.store8 offset=15
local.get 3
i32.const 1049892
i32.store offset=20
local.get 3
local.get 6
i64.load align=4
i64.store align=4
local.get 3
local.get 6
i64.load offset=8 align=4
i64.store offset=24 align=4
local.get 3
local.get 3
i32.const 15
i32.add
i32.store offset=8
local.get 3
local.get 3
i32.store offset=16
local.get 1
local.get 3
i32.const 16
i32.add
local.get 2
i32.load offset=12
call_indirect (type 5)
br_if 1 (;@1;)
local.get 3
i32.load offset=16
i32.const 1049886
i32.const 2
local.get 3
i32.load offset=20
i32.load offset=12
call_indirect (type 0)
local.set 4
br 1 (;@1;)
end
local.get 1
local.get 6
local.get 2
i32.load offset=12
call_indirect (type 5)
local.set 4
end
local.get 0
i32.const 1
i32.store8 offset=5
local.get 0
local.get 4
i32.store8 offset=4
local.get 3
i32.const 32
i32.add
global.set 0
local.get 0
)
(func (;87;) (type 4) (param i32) (result i32)
(local i32)
i32.const 1
local.set 1
block ;; label = @1
local.get 0
i32.load8_u offset=4
br_if 0 (;@1;)
local.get 0
i32.load
local.tee 1
i32.load
i32.const 1049889
i32.const 1
local.get 1
i32.load offset=4
i32.load offset=12
call_indirect (type 0)
local.set 1
end
local.get 0
local.get 1
i32.store8 offset=4
local.get 1
)
(func (;88;) (type 7) (param i32)
(local i32)
global.get 0
i32.const 32
i32.sub
local.tee 1
global.set 0
local.get 1
i32.const 55
i32.store offset=4
local.get 1
i32.const 1051084
i32.store
local.get 1
i32.const 1051068
i32.store offset=12
local.get 1
local.get 0
i32.store offset=8
local.get 1
i32.const 12
i64.extend_i32_u
i64.const 32
i64.shl
local.get 1
i32.const 8
i32.add
i64.extend_i32_u
i64.or
i64.store offset=24
local.get 1
i32.const 7
i64.extend_i32_u
i64.const 32
i64.shl
local.get 1
i64.extend_i32_u
i64.or
i64.store offset=16
i32.const 1048954
local.get 1
i32.const 16
i32.add
i32.const 1051140
call 37
unreachable
)
(func (;89;) (type 15) (param i32 i32 i32 i32 i32)
(local i32 i32 i32)
global.get 0
i32.const 32
i32.sub
local.tee 5
global.set 0
i32.const 0
i32.const 0
i32.load offset=1051592
local.tee 6
i32.const 1
i32.add
i32.store offset=1051592
block ;; label = @1
block ;; label = @2
block ;; label = @3
local.get 6
i32.const 0
i32.lt_s
br_if 0 (;@3;)
block ;; label = @4
block ;; label = @5
i32.const 0
i32.load8_u offset=1051576
br_if 0 (;@5;)
i32.const 0
i32.const 1
i32.store8 offset=1051576
i32.const 0
i32.const 0
i32.load offset=1051572
i32.const 1
i32.add
i32.store offset=1051572
i32.const 0
i32.load offset=1051580
local.tee 6
i32.const -1
i32.le_s
br_if 2 (;@3;)
local.get 6
i32.const 1
i32.add
local.tee 7
local.get 6
i32.lt_s
br_if 3 (;@2;)
i32.const 0
local.get 7
i32.store offset=1051580
i32.const 0
i32.load offset=1051584
i32.eqz
br_if 1 (;@4;)
local.get 5
i32.const 8
i32.add
local.get 0
local.get 1
i32.load offset=20
call_indirect (type 6)
local.get 5
local.get 4
i32.store8 offset=29
local.get 5
local.get 3
i32.store8 offset=28
local.get 5
local.get 2
i32.store offset=24
local.get 5
local.get 5
i64.load offset=8
i64.store offset=16 align=4
local.get 5
i32.const 16
i32.add
call 90
unreachable
end
local.get 5
local.get 0
local.get 1
i32.load offset=24
call_indirect (type 6)
unreachable
end
i32.const 0
local.get 7
i32.const -1
i32.add
i32.store offset=1051580
i32.const 0
i32.const 0
i32.store8 offset=1051576
local.get 3
br_if 2 (;@1;)
end
unreachable
end
i32.const 1050252
i32.const 28
i32.const 1050280
call 33
unreachable
end
call 91
unreachable
)
(func (;90;) (type 7) (param i32)
(local i32 i32)
global.get 0
i32.const 16
i32.sub
local.tee 1
global.set 0
local.get 1
i32.const 8
i32.add
local.get 0
i32.load
local.get 0
i32.load offset=4
i32.const 12
i32.add
i32.load
call 148
local.get 1
i32.load offset=8
local.tee 2
i32.const 1050800
local.get 2
select
local.get 1
i32.load offset=12
i32.const 24
local.get 2
select
local.get 0
i32.load offset=8
call 122
unreachable
)
(func (;91;) (type 19)
unreachable
)
(func (;92;) (type 6) (param i32 i32)
local.get 0
i32.const 0
i32.store
)
(func (;93;) (type 6) (param i32 i32)
local.get 0
i32.const 0
v128.load offset=1050220 align=4
v128.store align=4
)
(func (;94;) (type 6) (param i32 i32)
i32.const 0
i32.const 1
i32.store8 offset=1051588
unreachable
)
(func (;95;) (type 7) (param i32)
local.get 0
call 96
unreachable
)
(func (;96;) (type 7) (param i32)
(local i32 i32 i32)
global.get 0
i32.const 16
i32.sub
local.tee 1
global.set 0
block ;; label = @1
local.get 0
i32.load
local.tee 2
i32.load offset=4
local.tee 3
i32.const 1
i32.and
i32.eqz
br_if 0 (;@1;)
local.get 2
i32.load
local.set 2
local.get 1
local.get 3
i32.const 1
i32.shr_u
i32.store offset=4
local.get 1
local.get 2
i32.store
local.get 1
i32.const 1050164
local.get 0
i32.load offset=4
local.get 0
i32.load offset=8
local.tee 0
i32.load8_u offset=8
local.get 0
i32.load8_u offset=9
call 89
unreachable
end
local.get 1
i32.const -2147483648
i32.store
local.get 1
local.get 0
i32.store offset=12
local.get 1
i32.const 1050192
local.get 0
i32.load offset=4
local.get 0
i32.load offset=8
local.tee 0
i32.load8_u offset=8
local.get 0
i32.load8_u offset=9
call 89
unreachable
)
(func (;97;) (type 7) (param i32)
(local i32)
block ;; label = @1
local.get 0
i32.load
local.tee 1
i32.const 1
i32.lt_s
br_if 0 (;@1;)
local.get 0
i32.load offset=4
i32.const 1
local.get 1
call 67
end
)
(func (;98;) (type 5) (param i32 i32) (result i32)
block ;; label = @1
local.get 0
i32.load
i32.const -2147483648
i32.eq
br_if 0 (;@1;)
local.get 1
i32.load
local.get 0
i32.load offset=4
local.get 0
i32.load offset=8
local.get 1
i32.load offset=4
i32.load offset=12
call_indirect (type 0)
return
end
local.get 1
i32.load
local.get 1
i32.load offset=4
local.get 0
i32.load offset=12
i32.load
local.tee 0
i32.load
local.get 0
i32.load offset=4
call 77
)
(func (;99;) (type 6) (param i32 i32)
(local i32 i32 i64)
global.get 0
i32.const 48
i32.sub
local.tee 2
global.set 0
block ;; label = @1
local.get 1
i32.load
i32.const -2147483648
i32.ne
br_if 0 (;@1;)
local.get 1
i32.load offset=12
local.set 3
local.get 2
i32.const 0
i32.store offset=44
local.get 2
i64.const 4294967296
i64.store offset=36 align=4
local.get 2
i32.const 36
i32.add
i32.const 1050140
local.get 3
i32.load
local.tee 3
i32.load
local.get 3
i32.load offset=4
call 77
drop
local.get 2
local.get 2
i32.load offset=44
local.tee 3
i32.store offset=32
local.get 2
local.get 2
i64.load offset=36 align=4
local.tee 4
i64.store offset=24
local.get 1
local.get 3
i32.store offset=8
local.get 1
local.get 4
i64.store align=4
end
local.get 1
i32.load offset=8
local.set 3
local.get 1
i32.const 0
i32.store offset=8
local.get 1
i64.load align=4
local.set 4
local.get 1
i64.const 4294967296
i64.store align=4
local.get 2
local.get 3
i32.store offset=16
local.get 2
local.get 4
i64.store offset=8
block ;; label = @1
i32.const 4
i32.const 12
call 22
local.tee 1
br_if 0 (;@1;)
i32.const 4
i32.const 12
call 24
unreachable
end
local.get 1
local.get 2
i32.load offset=16
i32.store offset=8
local.get 1
local.get 2
i64.load offset=8
i64.store align=4
local.get 0
i32.const 1050380
i32.store offset=4
local.get 0
local.get 1
i32.store
local.get 2
i32.const 48
i32.add
global.set 0
)
(func (;100;) (type 6) (param i32 i32)
(local i32 i32 i64)
global.get 0
i32.const 32
i32.sub
local.tee 2
global.set 0
block ;; label = @1
local.get 1
i32.load
i32.const -2147483648
i32.ne
br_if 0 (;@1;)
local.get 1
i32.load offset=12
local.set 3
local.get 2
i32.const 0
i32.store offset=28
local.get 2
i64.const 4294967296
i64.store offset=20 align=4
local.get 2
i32.const 20
i32.add
i32.const 1050140
local.get 3
i32.load
local.tee 3
i32.load
local.get 3
i32.load offset=4
call 77
drop
local.get 2
local.get 2
i32.load offset=28
local.tee 3
i32.store offset=16
local.get 2
local.get 2
i64.load offset=20 align=4
local.tee 4
i64.store offset=8
local.get 1
local.get 3
i32.store offset=8
local.get 1
local.get 4
i64.store align=4
end
local.get 0
i32.const 1050380
i32.store offset=4
local.get 0
local.get 1
i32.store
local.get 2
i32.const 32
i32.add
global.set 0
)
(func (;101;) (type 1) (param i32 i32 i32)
(local i32)
global.get 0
i32.const 16
i32.sub
local.tee 3
global.set 0
block ;; label = @1
local.get 2
local.get 1
i32.add
local.tee 1
local.get 2
i32.ge_u
br_if 0 (;@1;)
i32.const 0
i32.const 0
call 38
unreachable
end
local.get 3
i32.const 4
i32.add
local.get 0
i32.load
local.tee 2
local.get 0
i32.load offset=4
local.get 1
local.get 2
i32.const 1
i32.shl
local.tee 2
local.get 1
local.get 2
i32.gt_u
select
local.tee 2
i32.const 8
local.get 2
i32.const 8
i32.gt_u
select
local.tee 2
call 102
block ;; label = @1
local.get 3
i32.load offset=4
i32.const 1
i32.ne
br_if 0 (;@1;)
local.get 3
i32.load offset=8
local.get 3
i32.load offset=12
call 38
unreachable
end
local.get 3
i32.load offset=8
local.set 1
local.get 0
local.get 2
i32.store
local.get 0
local.get 1
i32.store offset=4
local.get 3
i32.const 16
i32.add
global.set 0
)
(func (;102;) (type 2) (param i32 i32 i32 i32)
(local i32)
i32.const 0
local.set 4
block ;; label = @1
block ;; label = @2
local.get 3
i32.const 0
i32.ge_s
br_if 0 (;@2;)
i32.const 1
local.set 1
i32.const 4
local.set 2
br 1 (;@1;)
end
block ;; label = @2
block ;; label = @3
local.get 1
i32.eqz
br_if 0 (;@3;)
local.get 2
i32.const 1
local.get 1
local.get 3
call 54
local.set 4
br 1 (;@2;)
end
i32.const 1
local.get 3
call 22
local.set 4
end
block ;; label = @2
block ;; label = @3
local.get 4
br_if 0 (;@3;)
i32.const 1
local.set 1
local.get 0
i32.const 1
i32.store offset=4
br 1 (;@2;)
end
local.get 0
local.get 4
i32.store offset=4
i32.const 0
local.set 1
end
i32.const 8
local.set 2
local.get 3
local.set 4
end
local.get 0
local.get 2
i32.add
local.get 4
i32.store
local.get 0
local.get 1
i32.store
)
(func (;103;) (type 7) (param i32)
(local i32)
block ;; label = @1
local.get 0
i32.load
local.tee 1
i32.eqz
br_if 0 (;@1;)
local.get 0
i32.load offset=4
i32.const 1
local.get 1
call 67
end
)
(func (;104;) (type 6) (param i32 i32)
local.get 0
i32.const 0
v128.load offset=1050236 align=4
v128.store align=4
)
(func (;105;) (type 0) (param i32 i32 i32) (result i32)
(local i32)
block ;; label = @1
block ;; label = @2
block ;; label = @3
local.get 2
local.get 0
i32.load
local.get 0
i32.load offset=8
local.tee 3
i32.sub
i32.le_u
br_if 0 (;@3;)
local.get 0
local.get 3
local.get 2
call 101
local.get 0
i32.load offset=8
local.set 3
br 1 (;@2;)
end
local.get 2
i32.eqz
br_if 1 (;@1;)
end
local.get 2
i32.eqz
br_if 0 (;@1;)
local.get 0
i32.load offset=4
local.get 3
i32.add
local.get 1
local.get 2
memory.copy
end
local.get 0
local.get 3
local.get 2
i32.add
i32.store offset=8
i32.const 0
)
(func (;106;) (type 5) (param i32 i32) (result i32)
(local i32 i32 i32 i32 i32 i32)
local.get 0
i32.load offset=8
local.set 2
block ;; label = @1
block ;; label = @2
local.get 1
i32.const 128
i32.ge_u
br_if 0 (;@2;)
i32.const 1
local.set 3
br 1 (;@1;)
end
block ;; label = @2
local.get 1
i32.const 2048
i32.ge_u
br_if 0 (;@2;)
i32.const 2
local.set 3
br 1 (;@1;)
end
i32.const 3
i32.const 4
local.get 1
i32.const 65536
i32.lt_u
select
local.set 3
end
local.get 2
local.set 4
block ;; label = @1
local.get 3
local.get 0
i32.load
local.get 2
i32.sub
i32.le_u
br_if 0 (;@1;)
local.get 0
local.get 2
local.get 3
call 101
local.get 0
i32.load offset=8
local.set 4
end
local.get 0
i32.load offset=4
local.get 4
i32.add
local.set 4
block ;; label = @1
block ;; label = @2
local.get 1
i32.const 128
i32.lt_u
br_if 0 (;@2;)
local.get 1
i32.const 63
i32.and
i32.const -128
i32.or
local.set 5
local.get 1
i32.const 6
i32.shr_u
local.set 6
block ;; label = @3
local.get 1
i32.const 2048
i32.ge_u
br_if 0 (;@3;)
local.get 4
local.get 5
i32.store8 offset=1
local.get 4
local.get 6
i32.const 192
i32.or
i32.store8
br 2 (;@1;)
end
local.get 1
i32.const 12
i32.shr_u
local.set 7
local.get 6
i32.const 63
i32.and
i32.const -128
i32.or
local.set 6
block ;; label = @3
local.get 1
i32.const 65535
i32.gt_u
br_if 0 (;@3;)
local.get 4
local.get 5
i32.store8 offset=2
local.get 4
local.get 6
i32.store8 offset=1
local.get 4
local.get 7
i32.const 224
i32.or
i32.store8
br 2 (;@1;)
end
local.get 4
local.get 5
i32.store8 offset=3
local.get 4
local.get 6
i32.store8 offset=2
local.get 4
local.get 7
i32.const 63
i32.and
i32.const -128
i32.or
i32.store8 offset=1
local.get 4
local.get 1
i32.const 18
i32.shr_u
i32.const -16
i32.or
i32.store8
br 1 (;@1;)
end
local.get 4
local.get 1
i32.store8
end
local.get 0
local.get 3
local.get 2
i32.add
i32.store offset=8
i32.const 0
)
(func (;107;) (type 0) (param i32 i32 i32) (result i32)
local.get 0
i32.const 1050140
local.get 1
local.get 2
call 77
)
(func (;108;) (type 5) (param i32 i32) (result i32)
local.get 1
i32.load
local.get 0
i32.load
local.get 0
i32.load offset=4
local.get 1
i32.load offset=4
i32.load offset=12
call_indirect (type 0)
)
(func (;109;) (type 6) (param i32 i32)
(local i32 i32)
local.get 1
i32.load offset=4
local.set 2
local.get 1
i32.load
local.set 3
block ;; label = @1
i32.const 4
i32.const 8
call 22
local.tee 1
br_if 0 (;@1;)
i32.const 4
i32.const 8
call 24
unreachable
end
local.get 1
local.get 2
i32.store offset=4
local.get 1
local.get 3
i32.store
local.get 0
i32.const 1050364
i32.store offset=4
local.get 0
local.get 1
i32.store
)
(func (;110;) (type 6) (param i32 i32)
local.get 0
i32.const 1050364
i32.store offset=4
local.get 0
local.get 1
i32.store
)
(func (;111;) (type 6) (param i32 i32)
local.get 0
local.get 1
i64.load align=4
i64.store
)
(func (;112;) (type 6) (param i32 i32)
local.get 0
local.get 1
call 94
unreachable
)
(func (;113;) (type 3) (result i32)
i32.const 0
i32.load offset=1051572
i32.eqz
)
(func (;114;) (type 2) (param i32 i32 i32 i32)
block ;; label = @1
local.get 2
i32.eqz
br_if 0 (;@1;)
block ;; label = @2
local.get 3
br_if 0 (;@2;)
local.get 1
local.get 2
call 22
local.set 1
br 1 (;@1;)
end
local.get 1
local.get 2
call 115
local.set 1
end
local.get 0
local.get 2
i32.store offset=4
local.get 0
local.get 1
i32.store
)
(func (;115;) (type 5) (param i32 i32) (result i32)
(local i32)
i32.const 0
local.set 2
block ;; label = @1
block ;; label = @2
i32.const 0
i32.load offset=1134000
br_if 0 (;@2;)
local.get 1
i32.const 2097151
i32.gt_u
br_if 1 (;@1;)
end
block ;; label = @2
local.get 0
local.get 1
call 22
local.tee 0
i32.eqz
br_if 0 (;@2;)
block ;; label = @3
local.get 1
i32.eqz
br_if 0 (;@3;)
local.get 0
i32.const 0
local.get 1
memory.fill
end
local.get 0
local.set 2
end
local.get 2
return
end
local.get 1
i32.const 1
call 8
)
(func (;116;) (type 2) (param i32 i32 i32 i32)
(local i32)
global.get 0
i32.const 16
i32.sub
local.tee 4
global.set 0
block ;; label = @1
block ;; label = @2
local.get 0
br_if 0 (;@2;)
i32.const 0
local.set 0
local.get 4
i32.const 12
i32.add
local.set 3
br 1 (;@1;)
end
local.get 4
local.get 2
i32.store offset=12
local.get 0
local.get 3
i32.mul
local.set 0
local.get 4
i32.const 8
i32.add
local.set 3
end
local.get 3
local.get 0
i32.store
block ;; label = @1
local.get 4
i32.load offset=12
local.tee 0
i32.eqz
br_if 0 (;@1;)
local.get 4
i32.load offset=8
local.tee 3
i32.eqz
br_if 0 (;@1;)
local.get 1
local.get 0
local.get 3
call 67
end
local.get 4
i32.const 16
i32.add
global.set 0
)
(func (;117;) (type 7) (param i32)
block ;; label = @1
block ;; label = @2
i32.const 0
i32.load offset=1051592
i32.const 2147483647
i32.and
i32.eqz
br_if 0 (;@2;)
call 113
i32.eqz
br_if 1 (;@1;)
end
i32.const 1050890
i32.const 152
local.get 0
call 122
unreachable
end
)
(func (;118;) (type 2) (param i32 i32 i32 i32)
(local i32 i32 i32)
i32.const 0
local.set 4
block ;; label = @1
i32.const 1133984
i32.const 0
i32.load offset=1133984
i32.sub
local.tee 5
local.get 2
i32.const 15
i32.add
i32.const -16
i32.and
local.tee 2
i32.lt_u
br_if 0 (;@1;)
i32.const 0
local.set 4
block ;; label = @2
local.get 5
local.get 2
i32.sub
i32.const 0
local.get 1
i32.sub
i32.and
local.tee 2
i32.const 1052064
i32.ge_u
br_if 0 (;@2;)
br 1 (;@1;)
end
local.get 2
i32.const 1052064
i32.sub
local.tee 2
local.get 3
i32.lt_u
br_if 0 (;@1;)
i32.const 0
i32.const 81920
local.get 2
i32.sub
i32.store offset=1133984
i32.const 1
local.set 4
i32.const 0
i32.const 0
i32.load offset=1133988
i32.const 1
i32.add
i32.store offset=1133988
local.get 2
i32.const 1052064
i32.add
local.set 6
end
local.get 0
local.get 6
i32.store offset=4
local.get 0
local.get 4
i32.store
)
(func (;119;) (type 5) (param i32 i32) (result i32)
(local i32 i32 i32 i32 i32)
i32.const 0
local.set 2
block ;; label = @1
local.get 1
i32.const -65587
local.get 0
i32.const 16
local.get 0
i32.const 16
i32.gt_u
select
local.tee 0
i32.sub
i32.ge_u
br_if 0 (;@1;)
local.get 0
i32.const 16
local.get 1
i32.const 11
i32.add
i32.const -8
i32.and
local.get 1
i32.const 11
i32.lt_u
select
local.tee 3
i32.add
i32.const 12
i32.add
call 120
local.tee 1
i32.eqz
br_if 0 (;@1;)
local.get 1
i32.const -8
i32.add
local.set 2
block ;; label = @2
block ;; label = @3
local.get 0
i32.const -1
i32.add
local.tee 4
local.get 1
i32.and
br_if 0 (;@3;)
local.get 2
local.set 0
br 1 (;@2;)
end
local.get 1
i32.const -4
i32.add
local.tee 5
i32.load
local.tee 6
i32.const -8
i32.and
local.get 4
local.get 1
i32.add
i32.const 0
local.get 0
i32.sub
i32.and
i32.const -8
i32.add
local.tee 1
i32.const 0
local.get 0
local.get 1
local.get 2
i32.sub
i32.const 16
i32.gt_u
select
i32.add
local.tee 0
local.get 2
i32.sub
local.tee 1
i32.sub
local.set 4
block ;; label = @3
local.get 6
i32.const 3
i32.and
i32.eqz
br_if 0 (;@3;)
local.get 0
local.get 4
local.get 0
i32.load offset=4
i32.const 1
i32.and
i32.or
i32.const 2
i32.or
i32.store offset=4
local.get 0
local.get 4
i32.add
local.tee 4
local.get 4
i32.load offset=4
i32.const 1
i32.or
i32.store offset=4
local.get 5
local.get 1
local.get 5
i32.load
i32.const 1
i32.and
i32.or
i32.const 2
i32.or
i32.store
local.get 2
local.get 1
i32.add
local.tee 4
local.get 4
i32.load offset=4
i32.const 1
i32.or
i32.store offset=4
local.get 2
local.get 1
call 123
br 1 (;@2;)
end
local.get 2
i32.load
local.set 2
local.get 0
local.get 4
i32.store offset=4
local.get 0
local.get 2
local.get 1
i32.add
i32.store
end
block ;; label = @2
local.get 0
i32.load offset=4
local.tee 1
i32.const 3
i32.and
i32.eqz
br_if 0 (;@2;)
local.get 1
i32.const -8
i32.and
local.tee 2
local.get 3
i32.const 16
i32.add
i32.le_u
br_if 0 (;@2;)
local.get 0
local.get 3
local.get 1
i32.const 1
i32.and
i32.or
i32.const 2
i32.or
i32.store offset=4
local.get 0
local.get 3
i32.add
local.tee 1
local.get 2
local.get 3
i32.sub
local.tee 3
i32.const 3
i32.or
i32.store offset=4
local.get 0
local.get 2
i32.add
local.tee 2
local.get 2
i32.load offset=4
i32.const 1
i32.or
i32.store offset=4
local.get 1
local.get 3
call 123
end
local.get 0
i32.const 8
i32.add
local.set 2
end
local.get 2
)
(func (;120;) (type 4) (param i32) (result i32)
(local i32 i32 i32 i32 i32 i32 i32 i32)
block ;; label = @1
block ;; label = @2
block ;; label = @3
block ;; label = @4
block ;; label = @5
local.get 0
i32.const 245
i32.lt_u
br_if 0 (;@5;)
local.get 0
i32.const -65588
i32.gt_u
br_if 4 (;@1;)
local.get 0
i32.const 11
i32.add
local.tee 1
i32.const -8
i32.and
local.set 2
i32.const 0
i32.load offset=1052008
local.tee 3
i32.eqz
br_if 2 (;@3;)
i32.const 31
local.set 4
local.get 0
i32.const 16777205
i32.ge_u
br_if 1 (;@4;)
local.get 2
i32.const 38
local.get 1
i32.const 8
i32.shr_u
i32.clz
local.tee 0
i32.sub
i32.shr_u
i32.const 1
i32.and
local.get 0
i32.const 1
i32.shl
i32.or
i32.const 62
i32.xor
local.set 4
br 1 (;@4;)
end
block ;; label = @5
block ;; label = @6
block ;; label = @7
block ;; label = @8
block ;; label = @9
block ;; label = @10
i32.const 0
i32.load offset=1052004
local.tee 5
i32.const 16
local.get 0
i32.const 11
i32.add
i32.const 504
i32.and
local.get 0
i32.const 11
i32.lt_u
select
local.tee 2
i32.const 3
i32.shr_u
local.tee 1
i32.shr_u
local.tee 0
i32.const 3
i32.and
i32.eqz
br_if 0 (;@10;)
local.get 0
i32.const -1
i32.xor
i32.const 1
i32.and
local.get 1
i32.add
local.tee 2
i32.const 3
i32.shl
local.tee 0
i32.const 1051740
i32.add
local.tee 6
local.get 0
i32.const 1051748
i32.add
i32.load
local.tee 1
i32.load offset=8
local.tee 7
i32.eq
br_if 1 (;@9;)
local.get 7
local.get 6
i32.store offset=12
local.get 6
local.get 7
i32.store offset=8
br 2 (;@8;)
end
local.get 2
i32.const 0
i32.load offset=1052012
i32.le_u
br_if 6 (;@3;)
local.get 0
br_if 2 (;@7;)
i32.const 0
i32.load offset=1052008
local.tee 0
i32.eqz
br_if 6 (;@3;)
local.get 0
i32.ctz
i32.const 2
i32.shl
i32.const 1051596
i32.add
i32.load
local.tee 6
i32.load offset=4
i32.const -8
i32.and
local.get 2
i32.sub
local.set 1
local.get 6
local.set 7
loop ;; label = @10
block ;; label = @11
local.get 6
i32.load offset=16
local.tee 0
br_if 0 (;@11;)
local.get 6
i32.load offset=20
local.tee 0
br_if 0 (;@11;)
local.get 7
call 124
block ;; label = @12
local.get 1
i32.const 16
i32.lt_u
br_if 0 (;@12;)
local.get 7
local.get 2
i32.const 3
i32.or
i32.store offset=4
local.get 7
local.get 2
i32.add
local.tee 0
local.get 1
i32.const 1
i32.or
i32.store offset=4
local.get 0
local.get 1
i32.add
local.get 1
i32.store
i32.const 0
i32.load offset=1052012
local.tee 6
i32.eqz
br_if 6 (;@6;)
i32.const 0
i32.load offset=1052020
local.get 6
call 125
br 6 (;@6;)
end
local.get 7
local.get 1
local.get 2
i32.add
local.tee 0
i32.const 3
i32.or
i32.store offset=4
local.get 7
local.get 0
i32.add
local.tee 0
local.get 0
i32.load offset=4
i32.const 1
i32.or
i32.store offset=4
br 6 (;@5;)
end
local.get 0
i32.load offset=4
i32.const -8
i32.and
local.get 2
i32.sub
local.tee 6
local.get 1
local.get 6
local.get 1
i32.lt_u
local.tee 6
select
local.set 1
local.get 0
local.get 7
local.get 6
select
local.set 7
local.get 0
local.set 6
br 0 (;@10;)
end
end
i32.const 0
local.get 5
i32.const -2
local.get 2
i32.rotl
i32.and
i32.store offset=1052004
end
local.get 1
local.get 0
i32.const 3
i32.or
i32.store offset=4
local.get 1
local.get 0
i32.add
local.tee 0
local.get 0
i32.load offset=4
i32.const 1
i32.or
i32.store offset=4
local.get 1
i32.const 8
i32.add
return
end
block ;; label = @7
block ;; label = @8
local.get 0
local.get 1
i32.shl
i32.const 2
local.get 1
i32.shl
local.tee 0
i32.const 0
local.get 0
i32.sub
i32.or
i32.and
i32.ctz
local.tee 8
i32.const 3
i32.shl
local.tee 1
i32.const 1051740
i32.add
local.tee 6
local.get 1
i32.const 1051748
i32.add
i32.load
local.tee 0
i32.load offset=8
local.tee 7
i32.eq
br_if 0 (;@8;)
local.get 7
local.get 6
i32.store offset=12
local.get 6
local.get 7
i32.store offset=8
br 1 (;@7;)
end
i32.const 0
local.get 5
i32.const -2
local.get 8
i32.rotl
i32.and
i32.store offset=1052004
end
local.get 0
local.get 2
i32.const 3
i32.or
i32.store offset=4
local.get 0
local.get 2
i32.add
local.tee 7
local.get 1
local.get 2
i32.sub
local.tee 6
i32.const 1
i32.or
i32.store offset=4
local.get 0
local.get 1
i32.add
local.get 6
i32.store
block ;; label = @7
i32.const 0
i32.load offset=1052012
local.tee 1
i32.eqz
br_if 0 (;@7;)
i32.const 0
i32.load offset=1052020
local.get 1
call 125
end
i32.const 0
local.get 7
i32.store offset=1052020
i32.const 0
local.get 6
i32.store offset=1052012
local.get 0
i32.const 8
i32.add
return
end
i32.const 0
local.get 0
i32.store offset=1052020
i32.const 0
local.get 1
i32.store offset=1052012
end
local.get 7
i32.const 8
i32.add
local.tee 0
i32.eqz
br_if 1 (;@3;)
br 2 (;@2;)
end
i32.const 0
local.get 2
i32.sub
local.set 1
block ;; label = @4
block ;; label = @5
block ;; label = @6
local.get 4
i32.const 2
i32.shl
i32.const 1051596
i32.add
i32.load
local.tee 0
br_if 0 (;@6;)
i32.const 0
local.set 8
i32.const 0
local.set 7
br 1 (;@5;)
end
i32.const 0
local.set 8
local.get 2
i32.const 0
i32.const 25
local.get 4
i32.const 1
i32.shr_u
i32.sub
local.get 4
i32.const 31
i32.eq
select
i32.shl
local.set 6
i32.const 0
local.set 7
loop ;; label = @6
block ;; label = @7
local.get 0
local.tee 0
i32.load offset=4
i32.const -8
i32.and
local.tee 5
local.get 2
i32.lt_u
br_if 0 (;@7;)
local.get 5
local.get 2
i32.sub
local.tee 5
local.get 1
i32.ge_u
br_if 0 (;@7;)
local.get 0
local.set 8
local.get 5
local.set 1
local.get 5
br_if 0 (;@7;)
i32.const 0
local.set 1
local.get 0
local.set 7
br 3 (;@4;)
end
local.get 0
i32.load offset=20
local.tee 5
local.get 7
local.get 5
local.get 0
local.get 6
i32.const 29
i32.shr_u
i32.const 4
i32.and
i32.add
i32.load offset=16
local.tee 0
i32.ne
select
local.get 7
local.get 5
select
local.set 7
local.get 6
i32.const 1
i32.shl
local.set 6
local.get 0
br_if 0 (;@6;)
end
end
block ;; label = @5
local.get 7
local.get 8
i32.or
i32.eqz
br_if 0 (;@5;)
local.get 8
local.set 0
br 1 (;@4;)
end
i32.const 0
local.set 0
block ;; label = @5
local.get 3
i32.const 2
local.get 4
i32.shl
local.tee 6
i32.const 0
local.get 6
i32.sub
i32.or
i32.and
local.tee 6
br_if 0 (;@5;)
i32.const 0
local.set 7
br 1 (;@4;)
end
local.get 6
i32.ctz
i32.const 2
i32.shl
i32.const 1051596
i32.add
i32.load
local.set 7
end
block ;; label = @4
block ;; label = @5
loop ;; label = @6
block ;; label = @7
local.get 7
local.tee 6
br_if 0 (;@7;)
local.get 0
i32.eqz
br_if 4 (;@3;)
block ;; label = @8
i32.const 0
i32.load offset=1052012
local.tee 6
local.get 2
i32.lt_u
br_if 0 (;@8;)
local.get 1
local.get 6
local.get 2
i32.sub
i32.ge_u
br_if 5 (;@3;)
end
local.get 0
call 124
local.get 1
i32.const 16
i32.lt_u
br_if 2 (;@5;)
local.get 0
local.get 2
i32.const 3
i32.or
i32.store offset=4
local.get 0
local.get 2
i32.add
local.tee 6
local.get 1
i32.const 1
i32.or
i32.store offset=4
local.get 6
local.get 1
i32.add
local.get 1
i32.store
local.get 6
local.get 1
call 126
br 3 (;@4;)
end
local.get 1
local.get 6
i32.load offset=4
i32.const -8
i32.and
local.tee 7
local.get 2
i32.sub
local.tee 5
local.get 1
local.get 5
local.get 1
i32.lt_u
local.tee 5
select
local.get 7
local.get 2
i32.lt_u
local.tee 7
select
local.set 1
local.get 0
local.get 6
local.get 0
local.get 5
select
local.get 7
select
local.set 0
local.get 6
i32.load offset=16
local.tee 7
br_if 0 (;@6;)
local.get 6
i32.load offset=20
local.set 7
br 0 (;@6;)
end
end
local.get 0
local.get 1
local.get 2
i32.add
local.tee 1
i32.const 3
i32.or
i32.store offset=4
local.get 0
local.get 1
i32.add
local.tee 1
local.get 1
i32.load offset=4
i32.const 1
i32.or
i32.store offset=4
end
local.get 0
i32.const 8
i32.add
local.tee 0
br_if 1 (;@2;)
end
block ;; label = @3
block ;; label = @4
block ;; label = @5
block ;; label = @6
block ;; label = @7
block ;; label = @8
block ;; label = @9
block ;; label = @10
block ;; label = @11
i32.const 0
i32.load offset=1052012
local.tee 0
local.get 2
i32.ge_u
br_if 0 (;@11;)
i32.const 0
i32.load offset=1052016
local.tee 0
local.get 2
i32.gt_u
br_if 1 (;@10;)
local.get 2
i32.const 65583
i32.add
local.tee 6
i32.const 16
i32.shr_u
memory.grow
local.tee 1
i32.const -1
i32.eq
br_if 10 (;@1;)
i32.const 0
local.set 0
local.get 1
i32.const 16
i32.shl
local.tee 7
i32.eqz
br_if 9 (;@2;)
i32.const 0
i32.const 0
i32.load offset=1052028
local.get 6
i32.const -65536
i32.and
local.tee 0
i32.const -16
i32.add
local.get 0
local.get 7
i32.const 0
local.get 0
i32.sub
i32.eq
select
local.tee 8
i32.add
local.tee 0
i32.store offset=1052028
i32.const 0
local.get 0
i32.const 0
i32.load offset=1052032
local.tee 1
local.get 0
local.get 1
i32.gt_u
select
i32.store offset=1052032
block ;; label = @12
i32.const 0
i32.load offset=1052024
local.tee 1
i32.eqz
br_if 0 (;@12;)
i32.const 1051724
local.set 0
loop ;; label = @13
local.get 0
i32.eqz
br_if 5 (;@8;)
local.get 0
i32.load
local.tee 6
local.get 0
i32.load offset=4
local.tee 5
i32.add
local.get 7
i32.eq
br_if 4 (;@9;)
local.get 0
i32.load offset=8
local.set 0
br 0 (;@13;)
end
end
block ;; label = @12
block ;; label = @13
i32.const 0
i32.load offset=1052040
local.tee 0
i32.eqz
br_if 0 (;@13;)
local.get 0
local.get 7
i32.le_u
br_if 1 (;@12;)
end
i32.const 0
local.get 7
i32.store offset=1052040
end
i32.const 0
local.set 0
i32.const 0
i32.const 4095
i32.store offset=1052044
i32.const 0
local.get 8
i32.store offset=1051728
i32.const 0
local.get 7
i32.store offset=1051724
i32.const 0
i32.const 0
i32.store offset=1051736
loop ;; label = @12
block ;; label = @13
local.get 0
i32.const 256
i32.ne
br_if 0 (;@13;)
local.get 7
local.get 8
i32.const -40
i32.add
call 127
br 10 (;@3;)
end
local.get 0
i32.const 1051748
i32.add
local.get 0
i32.const 1051740
i32.add
local.tee 1
i32.store
local.get 0
i32.const 1051752
i32.add
local.get 1
i32.store
local.get 0
i32.const 8
i32.add
local.set 0
br 0 (;@12;)
end
end
i32.const 0
i32.load offset=1052020
local.set 1
block ;; label = @11
block ;; label = @12
local.get 0
local.get 2
i32.sub
local.tee 6
i32.const 15
i32.gt_u
br_if 0 (;@12;)
i32.const 0
i32.const 0
i32.store offset=1052020
i32.const 0
i32.const 0
i32.store offset=1052012
local.get 1
local.get 0
i32.const 3
i32.or
i32.store offset=4
local.get 1
local.get 0
i32.add
local.tee 0
local.get 0
i32.load offset=4
i32.const 1
i32.or
i32.store offset=4
br 1 (;@11;)
end
i32.const 0
local.get 6
i32.store offset=1052012
i32.const 0
local.get 1
local.get 2
i32.add
local.tee 7
i32.store offset=1052020
local.get 7
local.get 6
i32.const 1
i32.or
i32.store offset=4
local.get 1
local.get 0
i32.add
local.get 6
i32.store
local.get 1
local.get 2
i32.const 3
i32.or
i32.store offset=4
end
local.get 1
i32.const 8
i32.add
return
end
i32.const 0
local.get 0
local.get 2
i32.sub
local.tee 1
i32.store offset=1052016
i32.const 0
i32.const 0
i32.load offset=1052024
local.tee 0
local.get 2
i32.add
local.tee 6
i32.store offset=1052024
local.get 6
local.get 1
i32.const 1
i32.or
i32.store offset=4
local.get 0
local.get 2
i32.const 3
i32.or
i32.store offset=4
local.get 0
i32.const 8
i32.add
local.set 0
br 7 (;@2;)
end
local.get 1
local.get 7
i32.ge_u
br_if 0 (;@8;)
local.get 6
local.get 1
i32.gt_u
br_if 0 (;@8;)
local.get 0
i32.load offset=12
i32.eqz
br_if 1 (;@7;)
end
i32.const 0
i32.const 0
i32.load offset=1052040
local.tee 0
local.get 7
local.get 0
local.get 7
i32.lt_u
select
i32.store offset=1052040
local.get 7
local.get 8
i32.add
local.set 6
i32.const 1051724
local.set 0
block ;; label = @8
block ;; label = @9
loop ;; label = @10
local.get 0
i32.eqz
br_if 1 (;@9;)
block ;; label = @11
local.get 0
i32.load
local.tee 5
local.get 6
i32.eq
br_if 0 (;@11;)
local.get 0
i32.load offset=8
local.set 0
br 1 (;@10;)
end
end
local.get 0
i32.load offset=12
i32.eqz
br_if 1 (;@8;)
end
i32.const 1051724
local.set 0
block ;; label = @9
loop ;; label = @10
block ;; label = @11
local.get 0
i32.load
local.tee 6
local.get 1
i32.gt_u
br_if 0 (;@11;)
local.get 1
local.get 6
local.get 0
i32.load offset=4
i32.add
local.tee 6
i32.lt_u
br_if 2 (;@9;)
end
local.get 0
i32.load offset=8
local.set 0
br 0 (;@10;)
end
end
local.get 7
local.get 8
i32.const -40
i32.add
call 127
local.get 1
local.get 6
i32.const -32
i32.add
i32.const -8
i32.and
i32.const -8
i32.add
local.tee 0
local.get 0
local.get 1
i32.const 16
i32.add
i32.lt_u
select
local.tee 5
i32.const 27
i32.store offset=4
local.get 5
i32.const 8
i32.add
local.tee 0
i32.const 0
v128.load offset=1051724 align=4
v128.store align=4
i32.const 0
local.get 0
i32.store offset=1051732
i32.const 0
local.get 8
i32.store offset=1051728
i32.const 0
local.get 7
i32.store offset=1051724
i32.const 0
i32.const 0
i32.store offset=1051736
local.get 5
i32.const 28
i32.add
local.set 0
loop ;; label = @9
local.get 0
i32.const 7
i32.store
local.get 0
i32.const 4
i32.add
local.tee 0
local.get 6
i32.lt_u
br_if 0 (;@9;)
end
local.get 5
local.get 1
i32.eq
br_if 5 (;@3;)
local.get 5
local.get 5
i32.load offset=4
i32.const -2
i32.and
i32.store offset=4
local.get 1
local.get 5
local.get 1
i32.sub
local.tee 0
i32.const 1
i32.or
i32.store offset=4
local.get 5
local.get 0
i32.store
local.get 1
local.get 0
call 126
br 5 (;@3;)
end
local.get 0
local.get 7
i32.store
local.get 0
local.get 0
i32.load offset=4
local.get 8
i32.add
i32.store offset=4
local.get 7
local.get 2
i32.const 3
i32.or
i32.store offset=4
local.get 5
i32.const 15
i32.add
i32.const -8
i32.and
i32.const -8
i32.add
local.tee 0
local.get 7
local.get 2
i32.add
local.tee 1
i32.sub
local.set 6
local.get 0
i32.const 0
i32.load offset=1052024
i32.eq
br_if 1 (;@6;)
local.get 0
i32.const 0
i32.load offset=1052020
i32.eq
br_if 2 (;@5;)
block ;; label = @8
local.get 0
i32.load offset=4
local.tee 2
i32.const 3
i32.and
i32.const 1
i32.ne
br_if 0 (;@8;)
local.get 0
local.get 2
i32.const -8
i32.and
local.tee 2
call 128
local.get 2
local.get 6
i32.add
local.set 6
local.get 0
local.get 2
i32.add
local.tee 0
i32.load offset=4
local.set 2
end
local.get 0
local.get 2
i32.const -2
i32.and
i32.store offset=4
local.get 1
local.get 6
i32.const 1
i32.or
i32.store offset=4
local.get 1
local.get 6
i32.add
local.get 6
i32.store
local.get 1
local.get 6
call 126
br 3 (;@4;)
end
local.get 0
local.get 5
local.get 8
i32.add
i32.store offset=4
i32.const 0
i32.load offset=1052024
i32.const 0
i32.load offset=1052016
local.get 8
i32.add
call 127
br 3 (;@3;)
end
i32.const 0
local.get 1
i32.store offset=1052024
i32.const 0
i32.const 0
i32.load offset=1052016
local.get 6
i32.add
local.tee 0
i32.store offset=1052016
local.get 1
local.get 0
i32.const 1
i32.or
i32.store offset=4
br 1 (;@4;)
end
i32.const 0
local.get 1
i32.store offset=1052020
i32.const 0
i32.const 0
i32.load offset=1052012
local.get 6
i32.add
local.tee 0
i32.store offset=1052012
local.get 1
local.get 0
i32.const 1
i32.or
i32.store offset=4
local.get 1
local.get 0
i32.add
local.get 0
i32.store
end
local.get 7
i32.const 8
i32.add
return
end
i32.const 0
local.set 0
i32.const 0
i32.load offset=1052016
local.tee 1
local.get 2
i32.le_u
br_if 0 (;@2;)
i32.const 0
local.get 1
local.get 2
i32.sub
local.tee 1
i32.store offset=1052016
i32.const 0
i32.const 0
i32.load offset=1052024
local.tee 0
local.get 2
i32.add
local.tee 6
i32.store offset=1052024
local.get 6
local.get 1
i32.const 1
i32.or
i32.store offset=4
local.get 0
local.get 2
i32.const 3
i32.or
i32.store offset=4
local.get 0
i32.const 8
i32.add
return
end
local.get 0
return
end
i32.const 0
)
(func (;121;) (type 7) (param i32)
i32.const 1050824
i32.const 66
local.get 0
call 122
unreachable
)
(func (;122;) (type 1) (param i32 i32 i32)
(local i32)
global.get 0
i32.const 528
i32.sub
local.tee 3
global.set 0
local.get 3
i32.const 0
i32.const 516
memory.fill
local.get 3
local.get 2
i32.store offset=516
local.get 3
i32.const 13
i32.store offset=524
local.get 3
local.get 3
i32.const 516
i32.add
i32.store offset=520
local.get 3
i32.const 1048958
local.get 3
i32.const 520
i32.add
call 131
drop
local.get 0
local.get 1
local.get 3
local.get 3
i32.load offset=512
call 9
unreachable
)
(func (;123;) (type 6) (param i32 i32)
(local i32 i32)
local.get 0
local.get 1
i32.add
local.set 2
block ;; label = @1
block ;; label = @2
local.get 0
i32.load offset=4
local.tee 3
i32.const 1
i32.and
br_if 0 (;@2;)
local.get 3
i32.const 2
i32.and
i32.eqz
br_if 1 (;@1;)
local.get 0
i32.load
local.tee 3
local.get 1
i32.add
local.set 1
block ;; label = @3
local.get 0
local.get 3
i32.sub
local.tee 0
i32.const 0
i32.load offset=1052020
i32.ne
br_if 0 (;@3;)
local.get 2
i32.load offset=4
local.tee 3
i32.const 3
i32.and
i32.const 3
i32.ne
br_if 1 (;@2;)
i32.const 0
local.get 1
i32.store offset=1052012
local.get 2
local.get 3
i32.const -2
i32.and
i32.store offset=4
local.get 0
local.get 1
i32.const 1
i32.or
i32.store offset=4
local.get 2
local.get 1
i32.store
br 2 (;@1;)
end
local.get 0
local.get 3
call 128
end
block ;; label = @2
block ;; label = @3
block ;; label = @4
block ;; label = @5
local.get 2
i32.load offset=4
local.tee 3
i32.const 2
i32.and
br_if 0 (;@5;)
local.get 2
i32.const 0
i32.load offset=1052024
i32.eq
br_if 2 (;@3;)
local.get 2
i32.const 0
i32.load offset=1052020
i32.eq
br_if 3 (;@2;)
local.get 2
local.get 3
i32.const -8
i32.and
local.tee 3
call 128
local.get 0
local.get 3
local.get 1
i32.add
local.tee 1
i32.const 1
i32.or
i32.store offset=4
local.get 0
local.get 1
i32.add
local.get 1
i32.store
local.get 0
i32.const 0
i32.load offset=1052020
i32.ne
br_if 1 (;@4;)
i32.const 0
local.get 1
i32.store offset=1052012
return
end
local.get 2
local.get 3
i32.const -2
i32.and
i32.store offset=4
local.get 0
local.get 1
i32.const 1
i32.or
i32.store offset=4
local.get 0
local.get 1
i32.add
local.get 1
i32.store
end
local.get 0
local.get 1
call 126
return
end
i32.const 0
local.get 0
i32.store offset=1052024
i32.const 0
i32.const 0
i32.load offset=1052016
local.get 1
i32.add
local.tee 1
i32.store offset=1052016
local.get 0
local.get 1
i32.const 1
i32.or
i32.store offset=4
local.get 0
i32.const 0
i32.load offset=1052020
i32.ne
br_if 1 (;@1;)
i32.const 0
i32.const 0
i32.store offset=1052012
i32.const 0
i32.const 0
i32.store offset=1052020
return
end
i32.const 0
local.get 0
i32.store offset=1052020
i32.const 0
i32.const 0
i32.load offset=1052012
local.get 1
i32.add
local.tee 1
i32.store offset=1052012
local.get 0
local.get 1
i32.const 1
i32.or
i32.store offset=4
local.get 0
local.get 1
i32.add
local.get 1
i32.store
return
end
)
(func (;124;) (type 7) (param i32)
(local i32 i32 i32 i32 i32)
local.get 0
i32.load offset=24
local.set 1
block ;; label = @1
block ;; label = @2
block ;; label = @3
local.get 0
i32.load offset=12
local.tee 2
local.get 0
i32.ne
br_if 0 (;@3;)
local.get 0
i32.const 20
i32.const 16
local.get 0
i32.load offset=20
local.tee 2
select
i32.add
i32.load
local.tee 3
br_if 1 (;@2;)
i32.const 0
local.set 2
br 2 (;@1;)
end
local.get 0
i32.load offset=8
local.tee 3
local.get 2
i32.store offset=12
local.get 2
local.get 3
i32.store offset=8
br 1 (;@1;)
end
local.get 0
i32.const 20
i32.add
local.get 0
i32.const 16
i32.add
local.get 2
select
local.set 4
loop ;; label = @2
local.get 4
local.set 5
local.get 3
local.tee 2
i32.const 20
i32.add
local.get 2
i32.const 16
i32.add
local.get 2
i32.load offset=20
local.tee 3
select
local.set 4
local.get 2
i32.const 20
i32.const 16
local.get 3
select
i32.add
i32.load
local.tee 3
br_if 0 (;@2;)
end
local.get 5
i32.const 0
i32.store
end
block ;; label = @1
local.get 1
i32.eqz
br_if 0 (;@1;)
block ;; label = @2
block ;; label = @3
block ;; label = @4
local.get 0
local.get 0
i32.load offset=28
local.tee 4
i32.const 2
i32.shl
i32.const 1051596
i32.add
local.tee 3
i32.load
i32.eq
br_if 0 (;@4;)
block ;; label = @5
block ;; label = @6
local.get 1
i32.load offset=16
local.get 0
i32.eq
br_if 0 (;@6;)
local.get 1
local.get 2
i32.store offset=20
br 1 (;@5;)
end
local.get 1
local.get 2
i32.store offset=16
end
local.get 2
br_if 1 (;@3;)
br 3 (;@1;)
end
local.get 3
local.get 2
i32.store
local.get 2
i32.eqz
br_if 1 (;@2;)
end
local.get 2
local.get 1
i32.store offset=24
block ;; label = @3
local.get 0
i32.load offset=16
local.tee 3
i32.eqz
br_if 0 (;@3;)
local.get 2
local.get 3
i32.store offset=16
local.get 3
local.get 2
i32.store offset=24
end
local.get 0
i32.load offset=20
local.tee 3
i32.eqz
br_if 1 (;@1;)
local.get 2
local.get 3
i32.store offset=20
local.get 3
local.get 2
i32.store offset=24
return
end
i32.const 0
i32.const 0
i32.load offset=1052008
i32.const -2
local.get 4
i32.rotl
i32.and
i32.store offset=1052008
return
end
)
(func (;125;) (type 6) (param i32 i32)
(local i32 i32)
block ;; label = @1
block ;; label = @2
i32.const 0
i32.load offset=1052004
local.tee 2
i32.const 1
local.get 1
i32.const 3
i32.shr_u
i32.shl
local.tee 3
i32.and
br_if 0 (;@2;)
i32.const 0
local.get 2
local.get 3
i32.or
i32.store offset=1052004
local.get 1
i32.const -8
i32.and
i32.const 1051740
i32.add
local.tee 1
local.set 2
br 1 (;@1;)
end
local.get 1
i32.const -8
i32.and
local.tee 1
i32.const 1051740
i32.add
local.set 2
local.get 1
i32.const 1051748
i32.add
i32.load
local.set 1
end
local.get 2
local.get 0
i32.store offset=8
local.get 1
local.get 0
i32.store offset=12
local.get 0
local.get 2
i32.store offset=12
local.get 0
local.get 1
i32.store offset=8
)
(func (;126;) (type 6) (param i32 i32)
block ;; label = @1
local.get 1
i32.const 256
i32.lt_u
br_if 0 (;@1;)
local.get 0
local.get 1
call 129
return
end
local.get 0
local.get 1
call 125
)
(func (;127;) (type 6) (param i32 i32)
(local i32 i32)
i32.const 0
local.get 0
i32.const 15
i32.add
i32.const -8
i32.and
local.tee 2
i32.const -8
i32.add
local.tee 3
i32.store offset=1052024
i32.const 0
local.get 0
local.get 2
i32.sub
local.get 1
i32.add
i32.const 8
i32.add
local.tee 2
i32.store offset=1052016
local.get 3
local.get 2
i32.const 1
i32.or
i32.store offset=4
local.get 0
local.get 1
i32.add
i32.const 40
i32.store offset=4
i32.const 0
i32.const 2097152
i32.store offset=1052036
)
(func (;128;) (type 6) (param i32 i32)
(local i32)
block ;; label = @1
local.get 1
i32.const 256
i32.lt_u
br_if 0 (;@1;)
local.get 0
call 124
return
end
block ;; label = @1
local.get 0
i32.load offset=12
local.tee 2
local.get 0
i32.load offset=8
local.tee 0
i32.eq
br_if 0 (;@1;)
local.get 0
local.get 2
i32.store offset=12
local.get 2
local.get 0
i32.store offset=8
return
end
i32.const 0
i32.const 0
i32.load offset=1052004
i32.const -2
local.get 1
i32.const 3
i32.shr_u
i32.rotl
i32.and
i32.store offset=1052004
)
(func (;129;) (type 6) (param i32 i32)
(local i32 i32 i32 i32)
i32.const 31
local.set 2
block ;; label = @1
local.get 1
i32.const 16777216
i32.ge_u
br_if 0 (;@1;)
local.get 1
i32.const 38
local.get 1
i32.const 8
i32.shr_u
i32.clz
local.tee 2
i32.sub
i32.shr_u
i32.const 1
i32.and
local.get 2
i32.const 1
i32.shl
i32.or
i32.const 62
i32.xor
local.set 2
end
local.get 0
i64.const 0
i64.store offset=16 align=4
local.get 0
local.get 2
i32.store offset=28
local.get 2
i32.const 2
i32.shl
i32.const 1051596
i32.add
local.set 3
block ;; label = @1
i32.const 0
i32.load offset=1052008
i32.const 1
local.get 2
i32.shl
local.tee 4
i32.and
br_if 0 (;@1;)
local.get 3
local.get 0
i32.store
local.get 0
local.get 3
i32.store offset=24
local.get 0
local.get 0
i32.store offset=12
local.get 0
local.get 0
i32.store offset=8
i32.const 0
i32.const 0
i32.load offset=1052008
local.get 4
i32.or
i32.store offset=1052008
return
end
local.get 1
i32.const 0
i32.const 25
local.get 2
i32.const 1
i32.shr_u
i32.sub
local.get 2
i32.const 31
i32.eq
select
i32.shl
local.set 2
local.get 3
i32.load
local.set 4
loop ;; label = @1
block ;; label = @2
local.get 4
local.tee 3
i32.load offset=4
i32.const -8
i32.and
local.get 1
i32.ne
br_if 0 (;@2;)
local.get 3
i32.load offset=8
local.tee 2
local.get 0
i32.store offset=12
local.get 3
local.get 0
i32.store offset=8
local.get 0
i32.const 0
i32.store offset=24
local.get 0
local.get 3
i32.store offset=12
local.get 0
local.get 2
i32.store offset=8
return
end
local.get 2
i32.const 29
i32.shr_u
local.set 4
local.get 2
i32.const 1
i32.shl
local.set 2
local.get 3
local.get 4
i32.const 4
i32.and
i32.add
local.tee 5
i32.load offset=16
local.tee 4
br_if 0 (;@1;)
end
local.get 5
i32.const 16
i32.add
local.get 0
i32.store
local.get 0
local.get 3
i32.store offset=24
local.get 0
local.get 0
i32.store offset=12
local.get 0
local.get 0
i32.store offset=8
)
(func (;130;) (type 5) (param i32 i32) (result i32)
(local i32 i64)
global.get 0
i32.const 32
i32.sub
local.tee 2
global.set 0
local.get 2
local.get 0
i32.load
local.tee 0
i64.load align=4
i64.store align=4
local.get 2
i32.const 9
i64.extend_i32_u
i64.const 32
i64.shl
local.tee 3
local.get 0
i32.const 12
i32.add
i64.extend_i32_u
i64.or
i64.store offset=24
local.get 2
local.get 3
local.get 0
i32.const 8
i32.add
i64.extend_i32_u
i64.or
i64.store offset=16
local.get 2
i32.const 4
i64.extend_i32_u
i64.const 32
i64.shl
local.get 2
i64.extend_i32_u
i64.or
i64.store offset=8
local.get 1
i32.load
local.get 1
i32.load offset=4
i32.const 1048582
local.get 2
i32.const 8
i32.add
call 77
local.set 1
local.get 2
i32.const 32
i32.add
global.set 0
local.get 1
)
(func (;131;) (type 0) (param i32 i32 i32) (result i32)
local.get 0
i32.const 1051172
local.get 1
local.get 2
call 77
)
(func (;132;) (type 0) (param i32 i32 i32) (result i32)
(local i32 i32)
block ;; label = @1
local.get 0
i32.load offset=512
local.tee 3
local.get 2
i32.add
local.tee 4
local.get 3
i32.lt_u
local.get 4
i32.const 512
i32.gt_u
i32.or
local.tee 4
br_if 0 (;@1;)
block ;; label = @2
local.get 2
i32.eqz
br_if 0 (;@2;)
local.get 0
local.get 3
i32.add
local.get 1
local.get 2
memory.copy
end
local.get 0
local.get 0
i32.load offset=512
local.get 2
i32.add
i32.store offset=512
end
local.get 4
)
(func (;133;) (type 5) (param i32 i32) (result i32)
(local i32 i32)
global.get 0
i32.const 16
i32.sub
local.tee 2
global.set 0
local.get 2
i32.const 0
i32.store offset=12
block ;; label = @1
block ;; label = @2
local.get 1
i32.const 128
i32.ge_u
br_if 0 (;@2;)
i32.const 1
local.set 3
br 1 (;@1;)
end
block ;; label = @2
local.get 1
i32.const 2048
i32.ge_u
br_if 0 (;@2;)
i32.const 2
local.set 3
br 1 (;@1;)
end
i32.const 3
i32.const 4
local.get 1
i32.const 65536
i32.lt_u
select
local.set 3
end
local.get 1
local.get 2
i32.const 12
i32.add
call 134
local.get 0
local.get 2
i32.const 12
i32.add
local.get 3
call 132
local.set 1
local.get 2
i32.const 16
i32.add
global.set 0
local.get 1
)
(func (;134;) (type 6) (param i32 i32)
(local i32 i32 i32)
block ;; label = @1
local.get 0
i32.const 128
i32.lt_u
br_if 0 (;@1;)
local.get 0
i32.const 63
i32.and
i32.const -128
i32.or
local.set 2
local.get 0
i32.const 6
i32.shr_u
local.set 3
block ;; label = @2
local.get 0
i32.const 2048
i32.ge_u
br_if 0 (;@2;)
local.get 1
local.get 2
i32.store8 offset=1
local.get 1
local.get 3
i32.const 192
i32.or
i32.store8
return
end
local.get 0
i32.const 12
i32.shr_u
local.set 4
local.get 3
i32.const 63
i32.and
i32.const -128
i32.or
local.set 3
block ;; label = @2
local.get 0
i32.const 65535
i32.gt_u
br_if 0 (;@2;)
local.get 1
local.get 2
i32.store8 offset=2
local.get 1
local.get 3
i32.store8 offset=1
local.get 1
local.get 4
i32.const 224
i32.or
i32.store8
return
end
local.get 1
local.get 2
i32.store8 offset=3
local.get 1
local.get 3
i32.store8 offset=2
local.get 1
local.get 4
i32.const 63
i32.and
i32.const -128
i32.or
i32.store8 offset=1
local.get 1
local.get 0
i32.const 18
i32.shr_u
i32.const -16
i32.or
i32.store8
return
end
local.get 1
local.get 0
i32.store8
)
(func (;135;) (type 6) (param i32 i32)
(local i32)
block ;; label = @1
block ;; label = @2
local.get 0
i32.const -8
i32.and
local.tee 2
i32.const 4
i32.const 8
local.get 0
i32.const 3
i32.and
local.tee 0
select
local.get 1
i32.add
i32.lt_u
br_if 0 (;@2;)
local.get 0
i32.eqz
br_if 1 (;@1;)
local.get 2
local.get 1
i32.const 39
i32.add
i32.le_u
br_if 1 (;@1;)
i32.const 1051276
i32.const 46
i32.const 1051324
call 84
unreachable
end
i32.const 1051212
i32.const 46
i32.const 1051260
call 84
unreachable
end
)
(func (;136;) (type 7) (param i32)
(local i32 i32 i32)
local.get 0
i32.const -8
i32.add
local.tee 1
local.get 0
i32.const -4
i32.add
i32.load
local.tee 2
i32.const -8
i32.and
local.tee 0
i32.add
local.set 3
block ;; label = @1
block ;; label = @2
block ;; label = @3
block ;; label = @4
local.get 2
i32.const 1
i32.and
br_if 0 (;@4;)
local.get 2
i32.const 2
i32.and
i32.eqz
br_if 1 (;@3;)
local.get 1
i32.load
local.tee 2
local.get 0
i32.add
local.set 0
block ;; label = @5
local.get 1
local.get 2
i32.sub
local.tee 1
i32.const 0
i32.load offset=1052020
i32.ne
br_if 0 (;@5;)
local.get 3
i32.load offset=4
local.tee 2
i32.const 3
i32.and
i32.const 3
i32.ne
br_if 1 (;@4;)
i32.const 0
local.get 0
i32.store offset=1052012
local.get 3
local.get 2
i32.const -2
i32.and
i32.store offset=4
local.get 1
local.get 0
i32.const 1
i32.or
i32.store offset=4
local.get 3
local.get 0
i32.store
return
end
local.get 1
local.get 2
call 128
end
block ;; label = @4
block ;; label = @5
block ;; label = @6
local.get 3
i32.load offset=4
local.tee 2
i32.const 2
i32.and
br_if 0 (;@6;)
local.get 3
i32.const 0
i32.load offset=1052024
i32.eq
br_if 2 (;@4;)
local.get 3
i32.const 0
i32.load offset=1052020
i32.eq
br_if 5 (;@1;)
local.get 3
local.get 2
i32.const -8
i32.and
local.tee 2
call 128
local.get 1
local.get 2
local.get 0
i32.add
local.tee 0
i32.const 1
i32.or
i32.store offset=4
local.get 1
local.get 0
i32.add
local.get 0
i32.store
local.get 1
i32.const 0
i32.load offset=1052020
i32.ne
br_if 1 (;@5;)
i32.const 0
local.get 0
i32.store offset=1052012
return
end
local.get 3
local.get 2
i32.const -2
i32.and
i32.store offset=4
local.get 1
local.get 0
i32.const 1
i32.or
i32.store offset=4
local.get 1
local.get 0
i32.add
local.get 0
i32.store
end
local.get 0
i32.const 256
i32.lt_u
br_if 2 (;@2;)
local.get 1
local.get 0
call 129
i32.const 0
i32.const 0
i32.load offset=1052044
i32.const -1
i32.add
local.tee 0
i32.store offset=1052044
local.get 0
br_if 1 (;@3;)
call 137
return
end
i32.const 0
local.get 1
i32.store offset=1052024
i32.const 0
i32.const 0
i32.load offset=1052016
local.get 0
i32.add
local.tee 0
i32.store offset=1052016
local.get 1
local.get 0
i32.const 1
i32.or
i32.store offset=4
block ;; label = @4
local.get 1
i32.const 0
i32.load offset=1052020
i32.ne
br_if 0 (;@4;)
i32.const 0
i32.const 0
i32.store offset=1052012
i32.const 0
i32.const 0
i32.store offset=1052020
end
local.get 0
i32.const 0
i32.load offset=1052036
i32.le_u
br_if 0 (;@3;)
i32.const 0
i32.load offset=1052024
local.tee 1
i32.eqz
br_if 0 (;@3;)
block ;; label = @4
i32.const 0
i32.load offset=1052016
i32.const 41
i32.lt_u
br_if 0 (;@4;)
i32.const 1051724
local.set 0
loop ;; label = @5
block ;; label = @6
local.get 0
i32.load
local.tee 3
local.get 1
i32.gt_u
br_if 0 (;@6;)
local.get 1
local.get 3
local.get 0
i32.load offset=4
i32.add
i32.lt_u
br_if 2 (;@4;)
end
local.get 0
i32.load offset=8
local.set 0
br 0 (;@5;)
end
end
call 137
i32.const 0
i32.load offset=1052016
i32.const 0
i32.load offset=1052036
i32.le_u
br_if 0 (;@3;)
i32.const 0
i32.const -1
i32.store offset=1052036
end
return
end
local.get 1
local.get 0
call 125
return
end
i32.const 0
local.get 1
i32.store offset=1052020
i32.const 0
i32.const 0
i32.load offset=1052012
local.get 0
i32.add
local.tee 0
i32.store offset=1052012
local.get 1
local.get 0
i32.const 1
i32.or
i32.store offset=4
local.get 1
local.get 0
i32.add
local.get 0
i32.store
)
(func (;137;) (type 19)
(local i32 i32)
i32.const 0
local.set 0
i32.const 1051732
local.set 1
loop ;; label = @1
block ;; label = @2
local.get 1
i32.load
local.tee 1
br_if 0 (;@2;)
i32.const 0
local.get 0
i32.const 4095
local.get 0
i32.const 4095
i32.gt_u
select
i32.store offset=1052044
return
end
local.get 0
i32.const 1
i32.add
local.set 0
local.get 1
i32.const 8
i32.add
local.set 1
br 0 (;@1;)
end
)
(func (;138;) (type 7) (param i32)
(local i32 i32 i32)
local.get 0
i32.load
local.get 0
i32.const 4
i32.add
i32.load
call 31
block ;; label = @1
local.get 0
i32.load offset=12
local.tee 1
i32.eqz
br_if 0 (;@1;)
block ;; label = @2
local.get 0
i32.const 16
i32.add
i32.load
local.tee 2
i32.load
local.tee 3
i32.eqz
br_if 0 (;@2;)
local.get 1
local.get 3
call_indirect (type 7)
end
local.get 2
i32.load offset=4
local.tee 3
i32.eqz
br_if 0 (;@1;)
local.get 1
local.get 2
i32.load offset=8
local.get 3
call 53
end
local.get 0
i32.const 4
i32.const 24
call 67
)
(func (;139;) (type 0) (param i32 i32 i32) (result i32)
(local i32)
global.get 0
i32.const 32
i32.sub
local.tee 3
global.set 0
local.get 3
i32.const 0
i32.store offset=24
local.get 3
i64.const 4294967296
i64.store offset=16 align=4
block ;; label = @1
block ;; label = @2
local.get 3
i32.const 16
i32.add
i32.const 1051044
local.get 1
local.get 2
call 77
br_if 0 (;@2;)
local.get 3
local.get 3
i32.load offset=24
i32.store offset=8
local.get 3
local.get 3
i64.load offset=16 align=4
i64.store
i32.const 4
i32.const 24
call 22
local.tee 2
i32.eqz
br_if 1 (;@1;)
local.get 2
local.get 3
i32.load offset=8
i32.store offset=8
local.get 2
local.get 3
i64.load
i64.store align=4
local.get 2
local.get 0
i32.store8 offset=20
local.get 2
i32.const 0
i32.store offset=12
local.get 3
i32.const 32
i32.add
global.set 0
local.get 2
return
end
local.get 3
i32.const 31
i32.add
call 88
unreachable
end
i32.const 4
i32.const 24
call 24
unreachable
)
(func (;140;) (type 5) (param i32 i32) (result i32)
local.get 1
i32.load
i32.const 1050435
i32.const 5
local.get 1
i32.load offset=4
i32.load offset=12
call_indirect (type 0)
)
(func (;141;) (type 7) (param i32)
local.get 0
i32.load
local.get 0
i32.load offset=4
call 31
)
(func (;142;) (type 0) (param i32 i32 i32) (result i32)
(local i32)
local.get 0
local.get 2
call 30
local.get 0
i32.load offset=8
local.set 3
block ;; label = @1
local.get 2
i32.eqz
br_if 0 (;@1;)
local.get 2
i32.eqz
br_if 0 (;@1;)
local.get 0
i32.load offset=4
local.get 3
i32.add
local.get 1
local.get 2
memory.copy
end
local.get 0
local.get 3
local.get 2
i32.add
i32.store offset=8
i32.const 0
)
(func (;143;) (type 5) (param i32 i32) (result i32)
(local i32 i32)
local.get 0
i32.load offset=8
local.set 2
block ;; label = @1
block ;; label = @2
local.get 1
i32.const 128
i32.ge_u
br_if 0 (;@2;)
i32.const 1
local.set 3
br 1 (;@1;)
end
block ;; label = @2
local.get 1
i32.const 2048
i32.ge_u
br_if 0 (;@2;)
i32.const 2
local.set 3
br 1 (;@1;)
end
i32.const 3
i32.const 4
local.get 1
i32.const 65536
i32.lt_u
select
local.set 3
end
local.get 0
local.get 3
call 30
local.get 1
local.get 0
i32.load offset=4
local.get 0
i32.load offset=8
i32.add
call 134
local.get 0
local.get 3
local.get 2
i32.add
i32.store offset=8
i32.const 0
)
(func (;144;) (type 0) (param i32 i32 i32) (result i32)
local.get 0
i32.const 1051044
local.get 1
local.get 2
call 77
)
(func (;145;) (type 0) (param i32 i32 i32) (result i32)
(local i32 i32)
global.get 0
i32.const 16
i32.sub
local.tee 3
global.set 0
local.get 2
i32.load
i32.const 1050116
i32.const 1
local.get 2
i32.load offset=4
i32.load offset=12
call_indirect (type 0)
local.set 4
local.get 3
i32.const 0
i32.store8 offset=9
local.get 3
local.get 4
i32.store8 offset=8
local.get 3
local.get 2
i32.store offset=4
local.get 1
i32.const 3
i32.shl
local.set 2
block ;; label = @1
loop ;; label = @2
local.get 2
i32.eqz
br_if 1 (;@1;)
local.get 3
local.get 0
i32.store offset=12
local.get 3
i32.const 4
i32.add
local.get 3
i32.const 12
i32.add
i32.const 1051156
call 86
drop
local.get 2
i32.const -8
i32.add
local.set 2
local.get 0
i32.const 8
i32.add
local.set 0
br 0 (;@2;)
end
end
local.get 3
i32.const 4
i32.add
call 87
local.set 2
local.get 3
i32.const 16
i32.add
global.set 0
local.get 2
)
(func (;146;) (type 5) (param i32 i32) (result i32)
(local i32 i32 i64 i64 i64 i32 i32)
global.get 0
i32.const 32
i32.sub
local.tee 2
global.set 0
local.get 0
i32.load
local.set 3
block ;; label = @1
block ;; label = @2
block ;; label = @3
local.get 1
i32.load offset=8
local.tee 0
i32.const 33554432
i32.and
br_if 0 (;@3;)
local.get 0
i32.const 67108864
i32.and
br_if 1 (;@2;)
i32.const 20
local.set 0
local.get 3
i64.load
local.tee 4
local.set 5
block ;; label = @4
local.get 4
i64.const 1000
i64.lt_u
br_if 0 (;@4;)
i32.const 20
local.set 0
local.get 4
local.set 5
loop ;; label = @5
local.get 2
i32.const 12
i32.add
local.get 0
i32.add
local.tee 3
i32.const -4
i32.add
local.get 5
local.tee 6
local.get 6
i64.const 10000
i64.div_u
local.tee 5
i64.const 10000
i64.mul
i64.sub
i32.wrap_i64
local.tee 7
i32.const 65535
i32.and
i32.const 100
i32.div_u
local.tee 8
i32.const 1
i32.shl
i32.load16_u offset=1049916 align=1
i32.store16 align=1
local.get 3
i32.const -2
i32.add
local.get 7
local.get 8
i32.const 100
i32.mul
i32.sub
i32.const 65535
i32.and
i32.const 1
i32.shl
i32.load16_u offset=1049916 align=1
i32.store16 align=1
local.get 0
i32.const -4
i32.add
local.set 0
local.get 6
i64.const 9999999
i64.gt_u
br_if 0 (;@5;)
end
end
block ;; label = @4
local.get 5
i64.const 9
i64.le_u
br_if 0 (;@4;)
local.get 2
i32.const 12
i32.add
local.get 0
i32.const -2
i32.add
local.tee 0
i32.add
local.get 5
i32.wrap_i64
local.tee 3
local.get 3
i32.const 65535
i32.and
i32.const 100
i32.div_u
local.tee 3
i32.const 100
i32.mul
i32.sub
i32.const 65535
i32.and
i32.const 1
i32.shl
i32.load16_u offset=1049916 align=1
i32.store16 align=1
local.get 3
i64.extend_i32_u
local.set 5
end
block ;; label = @4
block ;; label = @5
local.get 4
i64.eqz
br_if 0 (;@5;)
local.get 5
i64.eqz
br_if 1 (;@4;)
end
local.get 2
i32.const 12
i32.add
local.get 0
i32.const -1
i32.add
local.tee 0
i32.add
local.get 5
i32.wrap_i64
i32.const 1
i32.shl
i32.load8_u offset=1049917
i32.store8
end
local.get 1
i32.const 1
i32.const 0
local.get 2
i32.const 12
i32.add
local.get 0
i32.add
i32.const 20
local.get 0
i32.sub
call 81
local.set 0
br 2 (;@1;)
end
local.get 3
i64.load
local.set 6
i32.const 17
local.set 0
loop ;; label = @3
local.get 2
i32.const 12
i32.add
local.get 0
i32.add
i32.const -2
i32.add
local.get 6
i32.wrap_i64
i32.const 15
i32.and
i32.load8_u offset=1049868
i32.store8
local.get 0
i32.const -1
i32.add
local.set 0
local.get 6
i64.const 4
i64.shr_u
local.tee 6
i64.const 0
i64.ne
br_if 0 (;@3;)
end
local.get 1
i32.const 1050121
i32.const 2
local.get 2
i32.const 12
i32.add
local.get 0
i32.add
i32.const -1
i32.add
i32.const 17
local.get 0
i32.sub
call 81
local.set 0
br 1 (;@1;)
end
local.get 3
i64.load
local.set 6
i32.const 17
local.set 0
loop ;; label = @2
local.get 2
i32.const 12
i32.add
local.get 0
i32.add
i32.const -2
i32.add
local.get 6
i32.wrap_i64
i32.const 15
i32.and
i32.load8_u offset=1050123
i32.store8
local.get 0
i32.const -1
i32.add
local.set 0
local.get 6
i64.const 4
i64.shr_u
local.tee 6
i64.const 0
i64.ne
br_if 0 (;@2;)
end
local.get 1
i32.const 1050121
i32.const 2
local.get 2
i32.const 12
i32.add
local.get 0
i32.add
i32.const -1
i32.add
i32.const 17
local.get 0
i32.sub
call 81
local.set 0
end
local.get 2
i32.const 32
i32.add
global.set 0
local.get 0
)
(func (;147;) (type 5) (param i32 i32) (result i32)
local.get 1
i32.load
local.get 0
i32.load
local.tee 0
i32.load offset=4
local.get 0
i32.load offset=8
local.get 1
i32.load offset=4
i32.load offset=12
call_indirect (type 0)
)
(func (;148;) (type 1) (param i32 i32 i32)
(local i32 i32 i32)
global.get 0
i32.const 16
i32.sub
local.tee 3
global.set 0
local.get 3
local.get 1
local.get 2
call_indirect (type 6)
i32.const 4
local.set 4
local.get 1
local.set 5
block ;; label = @1
block ;; label = @2
local.get 3
v128.load
v128.const i32x4 0xd6cb5d6d 0x63eb502c 0x57a64178 0xb98b1b71
i8x16.eq
i8x16.all_true
br_if 0 (;@2;)
local.get 3
local.get 1
local.get 2
call_indirect (type 6)
block ;; label = @3
local.get 3
v128.load
v128.const i32x4 0x015b812b 0xec5186bd 0x9cc2b40c 0x04c7c9e4
i8x16.ne
v128.any_true
i32.eqz
br_if 0 (;@3;)
i32.const 0
local.set 1
br 2 (;@1;)
end
local.get 1
i32.const 4
i32.add
local.set 5
i32.const 8
local.set 4
end
local.get 1
local.get 4
i32.add
i32.load
local.set 2
local.get 5
i32.load
local.set 1
end
local.get 0
local.get 2
i32.store offset=4
local.get 0
local.get 1
i32.store
local.get 3
i32.const 16
i32.add
global.set 0
)
(func (;149;) (type 1) (param i32 i32 i32)
local.get 0
i32.load
local.get 1
local.get 2
local.get 0
i32.load offset=4
i32.load offset=20
call_indirect (type 1)
)
(func (;150;) (type 5) (param i32 i32) (result i32)
(local i32 i32)
global.get 0
i32.const 16
i32.sub
local.tee 2
global.set 0
local.get 0
i32.load
local.set 0
block ;; label = @1
block ;; label = @2
block ;; label = @3
local.get 1
i32.load offset=8
local.tee 3
i32.const 33554432
i32.and
br_if 0 (;@3;)
local.get 3
i32.const 67108864
i32.and
br_if 1 (;@2;)
local.get 0
local.get 1
call 83
local.set 0
br 2 (;@1;)
end
local.get 0
i32.load
local.set 3
i32.const 9
local.set 0
loop ;; label = @3
local.get 2
i32.const 8
i32.add
local.get 0
i32.add
i32.const -2
i32.add
local.get 3
i32.const 15
i32.and
i32.load8_u offset=1049868
i32.store8
local.get 0
i32.const -1
i32.add
local.set 0
local.get 3
i32.const 4
i32.shr_u
local.tee 3
br_if 0 (;@3;)
end
local.get 1
i32.const 1050121
i32.const 2
local.get 2
i32.const 8
i32.add
local.get 0
i32.add
i32.const -1
i32.add
i32.const 9
local.get 0
i32.sub
call 81
local.set 0
br 1 (;@1;)
end
local.get 0
i32.load
local.set 3
i32.const 9
local.set 0
loop ;; label = @2
local.get 2
i32.const 8
i32.add
local.get 0
i32.add
i32.const -2
i32.add
local.get 3
i32.const 15
i32.and
i32.load8_u offset=1050123
i32.store8
local.get 0
i32.const -1
i32.add
local.set 0
local.get 3
i32.const 4
i32.shr_u
local.tee 3
br_if 0 (;@2;)
end
local.get 1
i32.const 1050121
i32.const 2
local.get 2
i32.const 8
i32.add
local.get 0
i32.add
i32.const -1
i32.add
i32.const 9
local.get 0
i32.sub
call 81
local.set 0
end
local.get 2
i32.const 16
i32.add
global.set 0
local.get 0
)
(func (;151;) (type 0) (param i32 i32 i32) (result i32)
(local i32 i32 i32)
i32.const 0
local.set 3
block ;; label = @1
local.get 2
i32.eqz
br_if 0 (;@1;)
block ;; label = @2
loop ;; label = @3
local.get 0
i32.load8_u
local.tee 4
local.get 1
i32.load8_u
local.tee 5
i32.ne
br_if 1 (;@2;)
local.get 0
i32.const 1
i32.add
local.set 0
local.get 1
i32.const 1
i32.add
local.set 1
local.get 2
i32.const -1
i32.add
local.tee 2
i32.eqz
br_if 2 (;@1;)
br 0 (;@3;)
end
end
local.get 4
local.get 5
i32.sub
local.set 3
end
local.get 3
)
(data (;0;) (i32.const 1048576) "offset\c0\01:\c0\01:\c0\00\16slice index starts at \c0\0d but ends at \c0\00 index out of bounds: the len is \c0\12 but the index is \c0\00'expected one element, but the shape is \c0\00\12range start index \c0\22 out of range for slice of length \c0\00\10range end index \c0\22 out of range for slice of length \c0\00$the variable takes a value of shape \c0\16 here, but got one of \c0\00\15expected a tensor of \c0\11, but got one of \c0\00\01`\c0\03`: \c0\00\c0\02: \c0\00guest-sdk/src/glue/attrs.rs\00/rustc/ac68faa20c58cbccd01ee7208bf3b6e93a7d7f96/library/std/src/sys/sync/rwlock/no_threads.rs\00guest-sdk/src/tensor/buffer.rs\00guest-sdk/src/host/wasm.rs\00tests/guests/rust/released/../../../data/v0.1/sdk.rs\00/rustc/ac68faa20c58cbccd01ee7208bf3b6e93a7d7f96/library/alloc/src/string.rs\00/rustc/ac68faa20c58cbccd01ee7208bf3b6e93a7d7f96/library/std/src/panicking.rs\00guest-sdk/src/tensor/shape.rs\00/rustc/ac68faa20c58cbccd01ee7208bf3b6e93a7d7f96/library/alloc/src/raw_vec/mod.rs\00guest-sdk/src/id.rs\00/rust/deps/dlmalloc-0.2.11/src/dlmalloc.rs\00\0fthe host gave `\c0\0a` no value\00\0athe init `\c0\1e` has not run in this instance\00\0ca tensor of \c0\c0_ is too large to load, since a slice holds less than 2 GiB: read it in ranges as a `HostTensor`\00xtotalscale`scale` is 0`scale` is negative\004\02\10\004\00\00\00\18\00\00\00\05\00\00\004\02\10\004\00\00\00\1b\00\00\00\05\00\00\004\02\10\004\00\00\00\1c\00\00\00\1c\00\00\00load\c4\04\10\00\04\00\00\00\00\00\00\00\18\00\00\00\04\00\00\00\0e\00\00\00\0f\00\00\00\0f\00\00\00capacity overflow\00\00\00 \03\10\00P\00\00\00\1c\00\00\00\05\00\00\000123456789abcdef, ,\0a\0a]\00\00\00\00\00\00\0c\00\00\00\04\00\00\00\10\00\00\00\11\00\00\00\12\00\00\0000010203040506070809101112131415161718192021222324252627282930313233343536373839404142434445464748495051525354555657585960616263646566676869707172737475767778798081828384858687888990919293949596979899[    0x0123456789ABCDEF\00\13\00\00\00\0c\00\00\00\04\00\00\00\14\00\00\00\15\00\00\00\16\00\00\00\00\00\00\00\08\00\00\00\04\00\00\00\17\00\00\00\18\00\00\00\19\00\00\00\1a\00\00\00\1b\00\00\00\10\00\00\00\04\00\00\00\1c\00\00\00\1d\00\00\00\1e\00\00\00\1f\00\00\00m]\cb\d6,P\ebcxA\a6Wq\1b\8b\b9+\81[\01\bd\86Q\ec\0c\b4\c2\9c\e4\c9\c7\04rwlock overflowed read locks\9c\01\10\00]\00\00\00\15\00\00\00,\00\00\00cannot modify the panic hook from a panicking thread\b5\02\10\00L\00\00\00\90\00\00\00\09\00\00\00\00\00\00\00\08\00\00\00\04\00\00\00 \00\00\00\13\00\00\00\0c\00\00\00\04\00\00\00!\00\00\00booli8i16i32i64u8u16u32u64f16bf16f32f64Errora host tensor, a variable or a nested call was kept beyond the call that got it: keep a `Tensor` insteadq\03\10\00\13\00\00\00\16\00\00\00\09\00\00\00the host sends whole items\00\00\80\01\10\00\1b\00\00\00 \00\00\002\00\00\00the host ends a call that has no room for the tensor\19\02\10\00\1a\00\00\00[\00\00\00\13\00\00\00this dtype needs a newer tensorpen-guest\19\02\10\00\1a\00\00\008\00\00\00(\00\00\00\02\03\10\00\1d\00\00\00 \00\00\007\00\00\00assertion failed: self.dtype == T::DTYPE\fa\01\10\00\1e\00\00\00y\00\00\00\09\00\00\00a value that is not texta task of this parallel loop panicked with a text too long to keepa task of this parallel loop allocated or freed memory, and the allocator is not thread-safe: allocate before the loop, and give the tasks scratch space\00\00\22\00\00\00\0c\00\00\00\04\00\00\00#\00\00\00$\00\00\00%\00\00\00\00\00\00\00\00\00\00\00\01\00\00\00&\00\00\00a Display implementation returned an error unexpectedly\00i\02\10\00K\00\00\00d\0b\00\00\0e\00\00\00\00\00\00\00\04\00\00\00\04\00\00\00'\00\00\00\00\00\00\00\04\02\00\00\04\00\00\00(\00\00\00)\00\00\00*\00\00\00\02\03\10\00\1d\00\00\002\00\00\001\00\00\00assertion failed: psize >= size + min_overhead\00\00\85\03\10\00*\00\00\00\b1\04\00\00\09\00\00\00assertion failed: psize <= size + max_overhead\00\00\85\03\10\00*\00\00\00\b7\04\00\00\0d\00\00\00\00\00\00\00\04\00\00\00\04\00\00\00+\00\00\00\03\00\00\00\02\00\00\00\02\00\00\00\03\00\00\00\03\00\00\00\03\00\00\00\03\00\00\00\00\00\00\00\04\00\00\00\03\00\00\00\03\00\00\00\03\00\00\00\03\00\00\00\00\00\00\00\00\00\00\00\04\00\00\00=\07\10\00+\07\10\00 \07\10\00-\07\10\00\22\07\10\00%\07\10\00(\07\10\00\00\00\00\00\1c\07\10\006\07\10\00@\07\10\000\07\10\003\07\10\00\00\00\00\00\00\00\00\009\07\10\00\04\00\00\00\01\00\00\00\01\00\00\00\02\00\00\00\02\00\00\00\04\00\00\00\08\00\00\00\00\00\00\00\01\00\00\00\02\00\00\00\08\00\00\00\04\00\00\00\08\00\00\00\00\00\00\00\00\00\00\00\02\00\00\00\01\02\03\04\05\06\07\00\09\0a\0b\0c\0d\00\00\10")
(@custom "tensorpen" (after data) "{\22abi\22:1,\22name\22:\22load\22,\22params\22:[{\22dtype\22:\22i64\22,\22name\22:\22offset\22}],\22role\22:\22init\22}{\22abi\22:1,\22attrs\22:[{\22default\22:2,\22name\22:\22scale\22,\22type\22:\22int\22}],\22doc\22:\22Scales and shifts each element, and adds the results to `total`.\22,\22init\22:\22load\22,\22name\22:\22affine\22,\22params\22:[{\22dtype\22:\22i64\22,\22name\22:\22x\22,\22shape\22:\22[n]\22},{\22access\22:\22accumulate\22,\22dtype\22:\22i64\22,\22kind\22:\22variable\22,\22name\22:\22total\22,\22shape\22:\22[n]\22}],\22results\22:[{\22dtype\22:\22i64\22,\22name\22:\22y\22,\22shape\22:\22[n]\22}]}")
)
