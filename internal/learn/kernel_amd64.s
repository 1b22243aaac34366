//go:build !purego

#include "textflag.h"

// COEFFICIENT adds the squared differences in the k'th coefficient to the sums in Y0 to Y3.
#define COEFFICIENT(k) \
	VBROADCASTSS (4*k)(DI), Y4;    \
	VSUBPS (128*k)(SI), Y4, Y5;    \
	VSUBPS (128*k+32)(SI), Y4, Y6; \
	VSUBPS (128*k+64)(SI), Y4, Y7; \
	VSUBPS (128*k+96)(SI), Y4, Y8; \
	VFMADD231PS Y5, Y5, Y0;        \
	VFMADD231PS Y6, Y6, Y1;        \
	VFMADD231PS Y7, Y7, Y2;        \
	VFMADD231PS Y8, Y8, Y3

// LANES shifts into AX a bit for each sum that is at most the limit.
#define LANES(sums) \
	VCMPPS $2, Y9, sums, Y4; \
	VMOVMSKPS Y4, BX;        \
	SHLL $8, AX;             \
	ORL BX, AX

// func nearLanesAVX2(columns, shape *float32, stages int, limit float32) uint32
TEXT ·nearLanesAVX2(SB), NOSPLIT, $0-36
	MOVQ columns+0(FP), SI
	MOVQ shape+8(FP), DI
	MOVQ stages+16(FP), CX
	VMOVSS limit+24(FP), X9
	VBROADCASTSS X9, Y9
	VXORPS Y0, Y0, Y0
	VXORPS Y1, Y1, Y1
	VXORPS Y2, Y2, Y2
	VXORPS Y3, Y3, Y3

stage:
	COEFFICIENT(0)
	COEFFICIENT(1)
	COEFFICIENT(2)
	COEFFICIENT(3)
	COEFFICIENT(4)
	COEFFICIENT(5)
	COEFFICIENT(6)
	COEFFICIENT(7)
	VMINPS Y0, Y1, Y5
	VMINPS Y2, Y3, Y6
	VMINPS Y5, Y6, Y5
	XORL AX, AX
	LANES(Y5)
	JZ   done
	ADDQ $1024, SI
	ADDQ $32, DI
	DECQ CX
	JNZ  stage

	LANES(Y3)
	LANES(Y2)
	LANES(Y1)
	LANES(Y0)

done:
	VZEROUPPER
	MOVL AX, ret+32(FP)
	RET
