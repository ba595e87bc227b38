<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-kvis">
    <comment>kvis project</comment>
    <sub-class-of type="application/zip"/>
    <icon name="kvis"/>
    <glob pattern="*.kvis"/>
  </mime-type>
  <mime-type type="application/x-kvis-lesson">
    <comment>kvis lesson</comment>
    <sub-class-of type="application/zip"/>
    <icon name="kvis"/>
    <glob pattern="*.kvislesson"/>
  </mime-type>
</mime-info>
