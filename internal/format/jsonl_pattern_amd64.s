//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// DIGITS moves BX past any digits, eight at a time, as skipDigits does.
#define DIGITS(again) \
again: \
	MOVQ   (SI)(BX*1), AX; \
	XORQ   zeros<>(SB), AX; \
	LEAQ   (AX)(R15*1), DX; \
	ORQ    DX, AX; \
	ADDQ   $8, BX; \
	ANDQ   topBits<>(SB), AX; \
	JZ     again; \
	TZCNTQ AX, AX; \
	SHRQ   $3, AX; \
	LEAQ   -8(BX)(AX*1), BX

// DIGIT gives up unless there is a digit at BX.
#define DIGIT \
	MOVBLZX (SI)(BX*1), AX; \
	SUBL    $'0', AX; \
	CMPL    AX, $9; \
	JA      done

// SPACES moves BX past any spaces, and leaves the byte there in AX.
#define SPACES(again) \
again: \
	MOVBLZX (SI)(BX*1), AX; \
	CMPL    AX, $' '; \
	JNE     3(PC); \
	INCQ    BX; \
	JMP     again

// CHARACTERS moves BX just past the next quote, backslash or control character.
// Flipping bit 1 makes a quote 0x20, and keeps control characters below that.
#define CHARACTERS(again) \
again: \
	VMOVDQU   (SI)(BX*1), Y0; \
	VPOR      Y0, Y12, Y12; \
	VPXOR     Y0, Y9, Y1; \
	VPMINUB   Y1, Y10, Y2; \
	VPCMPEQB  Y1, Y2, Y1; \
	VPCMPEQB  Y0, Y8, Y0; \
	VPOR      Y0, Y1, Y0; \
	VPMOVMSKB Y0, AX; \
	ADDQ      $32, BX; \
	TZCNTL    AX, AX; \
	JCS       again; \
	LEAQ      -31(BX)(AX*1), BX

#define SPLAT(byte, x, y) \
	MOVL         byte, AX; \
	VMOVD        AX, x; \
	VPBROADCASTB x, y

DATA  topBits<>(SB)/8, $0x8080808080808080
GLOBL topBits<>(SB), RODATA|NOPTR, $8

DATA  golden<>(SB)/8, $0x9e3779b97f4a7c15
GLOBL golden<>(SB), RODATA|NOPTR, $8

DATA  zeros<>(SB)/8, $0x3030303030303030
GLOBL zeros<>(SB), RODATA|NOPTR, $8

// func matchLinesAVX2(cells []token, stride int, records []batch.Span, data []byte, p int, pattern []patternStep, keys *recentKeys) (n int, ascii bool)
//
// SI data, BX offset in it, R12 start of the line, CX start of the value, R13 its flags,
// R8 step, R10 end of the steps or 0 for none, DI the row's cells, R9 records, R11 rows so far.
// R14 is a 1 and then a bit for each bracket that is open in the value: 1 for an object.
TEXT ·matchLinesAVX2(SB), NOSPLIT, $8-129
	MOVQ   cells_base+0(FP), DI
	MOVQ   records_base+32(FP), R9
	MOVQ   data_base+56(FP), SI
	MOVQ   p+80(FP), BX
	MOVQ   pattern_len+96(FP), R10
	IMULQ  $patternStep__size, R10
	TESTQ  R10, R10
	JZ     2(PC)
	ADDQ   pattern_base+88(FP), R10
	XORL   R11, R11
	MOVL   $1, R14
	MOVQ   $0x7676767676767676, R15
	SPLAT($0x22, X11, Y11)
	SPLAT($0x5c, X8, Y8)
	SPLAT($0x02, X9, Y9)
	SPLAT($0x20, X10, Y10)
	VPXOR  Y12, Y12, Y12 // every byte, ORed

line:
	CMPQ R11, records_len+40(FP)
	JAE  done
	CMPQ BX, data_len+64(FP)
	JAE  done
	MOVQ BX, R12
	MOVQ pattern_base+88(FP), R8
	TESTQ R10, R10
	JZ   brace

step:
	VMOVDQU   (SI)(BX*1), Y0
	VPOR      Y0, Y12, Y12
	VPCMPEQB  patternStep_text(R8), Y0, Y0
	VPMOVMSKB Y0, AX
	ANDNL     patternStep_mask(R8), AX, AX
	JNZ       done
	MOVL      patternStep_size(R8), AX
	ADDQ      AX, BX
	CMPQ      patternStep_slot(R8), $0
	JL        novalue
	MOVQ      BX, CX
	MOVBLZX   (SI)(BX*1), AX

value:
	CMPL AX, $'"'
	JNE  bare
	MOVQ $const_isString, R13
	INCQ BX
	CHARACTERS(text)
	CMPB -1(SI)(BX*1), $'"'
	JNE  escape

store:
	CMPQ R14, $1
	JNE  member
	MOVQ BX, AX
	SUBQ CX, AX
	SHLQ $28, CX
	ORQ  R13, AX
	ORQ  CX, AX
	MOVQ patternStep_slot(R8), DX
	MOVQ AX, (DI)(DX*8)
	ADDQ $patternStep__size, R8
	TESTQ R10, R10
	JNZ  step // the last step has no value
	CMPB (SI)(BX*1), $','
	JNE  lineEnd

anyKey:
	// CX is the bytes up to the key's closing quote. It moves BX on, so that nothing waits for the table.
	INCQ      BX
	VMOVDQU   (SI)(BX*1), Y0
	VPOR      Y0, Y12, Y12
	VPCMPEQB  Y0, Y11, Y1
	VPMOVMSKB Y1, CX
	BLSRL     CX, CX
	TZCNTL    CX, CX
	MOVL      CX, DX
	SHLL      $3, DX
	BZHIQ     DX, (SI)(BX*1), AX
	ADDQ      CX, AX
	XORL      R13, R13
	MOVQ      CX, DX
	SUBQ      $8, DX
	CMOVQLE   R13, DX
	LEAQ      (SI)(BX*1), R8
	MOVQ      (R8)(DX*1), DX
	CMOVQLE   R13, DX
	IMUL3Q    $31, DX, DX
	ADDQ      DX, AX
	IMULQ     golden<>(SB), AX
	SHRQ      $54, AX
	MOVQ      keys+112(FP), R8
	MOVQ      (R8)(AX*8), R8
	TESTQ     R8, R8
	JZ        done
	ADDQ      $jsonKey_step, R8
	VPCMPEQB  patternStep_text(R8), Y0, Y0
	VPMOVMSKB Y0, AX
	ANDNL     patternStep_mask(R8), AX, AX
	JNZ       done
	ADDL      $2, CX
	CMPL      CX, patternStep_size(R8)
	JNE       done
	ADDQ      CX, BX
	SPACES(afterKey)
	MOVQ      BX, CX
	JMP       value

brace:
	CMPB (SI)(BX*1), $'{'
	JE   anyKey
	JMP  done

lineEnd:
	CMPB (SI)(BX*1), $'}'
	JNE  done
	CMPB 1(SI)(BX*1), $0x0d
	JNE  2(PC)
	INCQ BX
	CMPB 1(SI)(BX*1), $0x0a
	JNE  done
	ADDQ $2, BX
	JMP  record

bound:
	CMPQ DX, $const_objectStarts
	JNE  ends
	MOVQ BX, object-8(SP)
	ADDQ $patternStep__size, R8
	JMP  step

ends:
	MOVQ object-8(SP), CX
	MOVQ BX, AX
	SUBQ CX, AX
	SHLQ $28, CX
	ORQ  CX, AX
	NEGQ DX
	MOVQ AX, (8*const_objectEnds)(DI)(DX*8)
	ADDQ $patternStep__size, R8
	JMP  step

novalue:
	MOVQ patternStep_slot(R8), DX
	CMPQ DX, $const_noValue
	JNE  bound
	ADDQ $patternStep__size, R8
	CMPQ R8, R10
	JB   step

record:
	MOVQ BX, AX
	SUBQ R12, AX
	SHLQ $28, R12
	ORQ  R12, AX
	MOVQ AX, (R9)(R11*8)
	INCQ R11
	MOVQ stride+24(FP), AX
	LEAQ (DI)(AX*8), DI
	JMP  line

bare:
	XORL R13, R13
	CMPL AX, $'9'
	JA   word
	CMPL AX, $'1'
	JB   signOrZero

whole:
	DIGITS(wholeDigits)

fraction:
	MOVBLZX (SI)(BX*1), AX
	CMPL    AX, $','
	JE      store
	CMPL    AX, $'.'
	JNE     exponent
	INCQ    BX
	DIGIT
	DIGITS(fractionDigits)
	MOVBLZX (SI)(BX*1), AX

exponent:
	ORL     $0x20, AX
	CMPL    AX, $'e'
	JNE     store
	INCQ    BX
	MOVBLZX (SI)(BX*1), AX
	CMPL    AX, $'+'
	JE      exponentSign
	CMPL    AX, $'-'
	JNE     exponentValue

exponentSign:
	INCQ BX

exponentValue:
	DIGIT
	DIGITS(exponentDigits)
	JMP store

signOrZero:
	CMPL AX, $'-'
	JNE  unsigned
	INCQ BX

unsigned:
	DIGIT
	TESTL AX, AX
	JNZ   whole
	INCQ  BX
	JMP   fraction

word:
	MOVL AX, DX
	ORL  $0x20, DX
	CMPL DX, $'{'
	JE   open
	MOVL (SI)(BX*1), AX
	ADDQ $4, BX
	CMPL AX, $0x65757274 // true
	JE   store
	CMPL AX, $0x6c6c756e // null
	JE   null
	CMPL AX, $0x736c6166 // fals
	JNE  done
	INCQ BX
	CMPB -1(SI)(BX*1), $'e'
	JE   store
	JMP  done

null:
	MOVQ $const_isNull, R13
	JMP  store

open:
	ADDQ R14, R14
	JCS  done // too deep for R14
	INCQ BX
	CMPL AX, $'{'
	JE   object
	SPACES(inArray)
	CMPL AX, $']'
	JNE  value
	JMP  close

object:
	INCQ R14
	SPACES(inObject)
	CMPL AX, $'}'
	JNE  key
	JMP  close

	SPACES(member)
	CMPL  AX, $','
	JNE   closing
	INCQ  BX
	SPACES(afterComma)
	TESTL $1, R14
	JZ    value

key:
	CMPL AX, $'"'
	JNE  done
	INCQ BX
	CHARACTERS(name)
	CMPB -1(SI)(BX*1), $'"'
	JNE  done
	SPACES(beforeColon)
	CMPL AX, $':'
	JNE  done
	INCQ BX
	SPACES(afterColon)
	JMP  value

closing:
	MOVL R14, DX
	ANDL $1, DX
	SHLL $5, DX
	ORL  $']', DX
	CMPL AX, DX
	JNE  done

close:
	INCQ BX
	SHRQ $1, R14
	XORL R13, R13
	JMP  store

escape:
	CMPB    -1(SI)(BX*1), $0x5c
	JNE     done
	MOVQ    $(const_isString|const_hasEscapes), R13
	MOVBLZX (SI)(BX*1), AX
	INCQ    BX
	CMPL    AX, $'"'
	JE      text
	CMPL    AX, $'/'
	JE      text
	SUBL    $0x5c, AX
	CMPL    AX, $('u'-0x5c)
	JA      done
	MOVL    $(1|1<<('b'-0x5c)|1<<('f'-0x5c)|1<<('n'-0x5c)|1<<('r'-0x5c)|1<<('t'-0x5c)), DX
	BTL     AX, DX
	JCS     text
	CMPL    AX, $('u'-0x5c)
	JNE     done
	LEAQ    4(BX), DX

hex:
	MOVBLZX (SI)(BX*1), AX
	SUBL    $'0', AX
	CMPL    AX, $9
	JBE     nextHex
	ADDL    $'0', AX
	ORL     $0x20, AX
	SUBL    $'a', AX
	CMPL    AX, $5
	JA      done

nextHex:
	INCQ BX
	CMPQ BX, DX
	JB   hex
	JMP  text

done:
	MOVQ      R11, n+120(FP)
	VPMOVMSKB Y12, AX
	TESTL     AX, AX
	SETEQ     ascii+128(FP)
	VZEROUPPER
	RET
