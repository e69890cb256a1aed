; Adds $INSTDIR to the user's PATH, and takes it off again.
;
; NSIS strings end at 1024 characters, so ReadRegStr would lose a long PATH. It stays in a buffer
; instead, with a semicolon at each end so that every entry lies between two.
;
;   $0 buffer   $1 the PATH within it   $2 the value's registry type   $3 our entry, or 0

!include WinMessages.nsh

!define HKEY_CURRENT_USER -2147483647
!define REG_EXPAND_SZ 2
!define ERROR_FILE_NOT_FOUND 2
; RRF_RT_REG_SZ | RRF_RT_REG_EXPAND_SZ | RRF_NOEXPAND: %VARIABLES% stay as they are written.
!define RAW_STRING 0x10000006
; Well over the 32767 characters that Windows allows a variable. A longer PATH is left alone.
!define PATH_BYTES 262144
!define /math BUFFER_BYTES ${PATH_BYTES} * 2

; Leaves $4 at 0 if the PATH was read, or if there is none.
!macro ReadUserPath
  System::Alloc ${BUFFER_BYTES}
  Pop $0
  IntPtrOp $1 $0 + 2
  System::Call 'kernel32::lstrcpyW(p r0, w ";")'
  System::Call 'advapi32::RegGetValueW(p ${HKEY_CURRENT_USER}, w "Environment", w "Path", i ${RAW_STRING}, *i .r2, p r1, *i ${PATH_BYTES}) i .r4'
  ${If} $4 == ${ERROR_FILE_NOT_FOUND}
    StrCpy $2 ${REG_EXPAND_SZ}
    StrCpy $4 0
  ${EndIf}
  System::Call 'kernel32::lstrcatW(p r0, w ";")'
  StrCpy $5 ";$INSTDIR;"
  System::Call 'shlwapi::StrStrIW(p r0, w r5) p .r3'
!macroend

; Cuts the buffer's last character, which is the semicolon that ReadUserPath added.
!macro DropLastSemicolon
  System::Call 'kernel32::lstrlenW(p r0) i .r5'
  IntOp $5 $5 - 1
  IntOp $5 $5 * 2
  IntPtrOp $5 $0 + $5
  System::Call 'kernel32::lstrcpyW(p r5, w "")'
!macroend

; Leaves $4 at 0 if the PATH was written.
!macro WriteUserPath
  System::Call 'kernel32::lstrlenW(p r1) i .r5'
  IntOp $5 $5 + 1
  IntOp $5 $5 * 2
  System::Call 'advapi32::RegSetKeyValueW(p ${HKEY_CURRENT_USER}, w "Environment", w "Path", i r2, p r1, i r5) i .r4'
!macroend

!macro AnnounceUserPath
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=5000
!macroend

; Notes in KEY that the entry is ours, so that one of the user's own is never removed.
!macro AddToUserPath KEY
  !insertmacro ReadUserPath
  ${If} $4 == 0
  ${AndIf} $3 Z= 0
    ; An empty PATH needs no separator.
    System::Call 'kernel32::lstrlenW(p r1) i .r5'
    ${If} $5 == 1
      !insertmacro DropLastSemicolon
    ${EndIf}
    System::Call 'kernel32::lstrcatW(p r0, w d)'
    !insertmacro WriteUserPath
    WriteRegStr HKCU "${KEY}" PathEntry $INSTDIR
    !insertmacro AnnounceUserPath
  ${EndIf}
  ${If} $4 != 0
    DetailPrint "PATH could not be changed (error $4). Add $INSTDIR to it yourself."
  ${EndIf}
  System::Free $0
!macroend

!macro RemoveFromUserPath KEY
  !insertmacro ReadUserPath
  ReadRegStr $5 HKCU "${KEY}" PathEntry
  ${If} $4 == 0
  ${AndIf} $5 == $INSTDIR
  ${AndIf} $3 Z<> 0
    ; Move what follows our entry over it, with its terminator.
    StrLen $6 ";$INSTDIR"
    IntOp $6 $6 * 2
    IntPtrOp $6 $3 + $6
    System::Call 'kernel32::lstrlenW(p r6) i .r5'
    IntOp $5 $5 + 1
    IntOp $5 $5 * 2
    System::Call 'kernel32::RtlMoveMemory(p r3, p r6, p r5)'
    !insertmacro DropLastSemicolon
    System::Call 'kernel32::lstrlenW(p r1) i .r5'
    ${If} $5 == 0
      DeleteRegValue HKCU Environment Path
    ${Else}
      !insertmacro WriteUserPath
    ${EndIf}
    !insertmacro AnnounceUserPath
  ${EndIf}
  System::Free $0
!macroend
