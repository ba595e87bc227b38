# Puts this folder's kvis in your Start menu, and has it open .kvis and .kvislesson files.
# The folder stays where it is: run this again after moving it. `install.ps1 -Remove` undoes it.
param([switch]$Remove)
$ErrorActionPreference = 'Stop'

$program = Join-Path $PSScriptRoot 'kvisw.exe'
$shortcut = Join-Path ([Environment]::GetFolderPath('Programs')) 'kvis.lnk'
$classes = 'HKCU:\Software\Classes'

foreach ($type in @('.kvis', 'project'), @('.kvislesson', 'lesson')) {
    $suffix, $kind = $type
    $id = "kvis.$kind"
    if ($Remove) {
        Remove-Item "$classes\$suffix", "$classes\$id" -Recurse -ErrorAction Ignore
    } else {
        New-Item "$classes\$suffix" -Value $id -Force | Out-Null
        New-Item "$classes\$id" -Value "kvis $kind" -Force | Out-Null
        New-Item "$classes\$id\DefaultIcon" -Value "`"$program`",0" -Force | Out-Null
        New-Item "$classes\$id\shell\open\command" -Value "`"$program`" `"%1`"" -Force | Out-Null
    }
}

if ($Remove) {
    Remove-Item -LiteralPath $shortcut -ErrorAction Ignore
} else {
    $link = (New-Object -ComObject WScript.Shell).CreateShortcut($shortcut)
    $link.TargetPath = $program
    $link.Save()
}
