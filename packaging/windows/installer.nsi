; The per-user installer. packaging/windows.sh defines VERSION, FILES and OUTPUT.

Target amd64-unicode
RequestExecutionLevel user
ManifestDPIAware true
SetCompressor /SOLID lzma
AllowSkipFiles off

!include LogicLib.nsh
!include user-path.nsh

!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\tokledger"

Name "tokledger ${VERSION}"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\tokledger"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" InstallLocation
UninstallText "This removes the program. Your ledger and config stay."

Page directory
Page instfiles
UninstPage uninstConfirm
UninstPage instfiles

Section
  SetOutPath $INSTDIR
  File "${FILES}/tokledger.exe"
  File /oname=tokledger-LICENSE.txt "${FILES}/LICENSE"
  File /oname=tokledger-THIRD-PARTY-LICENSES.txt "${FILES}/THIRD-PARTY-LICENSES"
  WriteUninstaller "$INSTDIR\uninstall-tokledger.exe"

  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName tokledger
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation $INSTDIR
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall-tokledger.exe"'
  WriteRegStr HKCU "${UNINSTALL_KEY}" QuietUninstallString '"$INSTDIR\uninstall-tokledger.exe" /S'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1

  !insertmacro AddToUserPath "${UNINSTALL_KEY}"
  DetailPrint "Open a new terminal and run tokledger."
SectionEnd

; Removes files by name, since the user may have chosen a folder that holds others.
Section Uninstall
  Delete "$INSTDIR\tokledger.exe"
  ${If} ${FileExists} "$INSTDIR\tokledger.exe"
    Abort "tokledger is running. Close it and try again."
  ${EndIf}
  Delete "$INSTDIR\tokledger-LICENSE.txt"
  Delete "$INSTDIR\tokledger-THIRD-PARTY-LICENSES.txt"
  Delete "$INSTDIR\uninstall-tokledger.exe"
  RMDir $INSTDIR

  !insertmacro RemoveFromUserPath "${UNINSTALL_KEY}"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
