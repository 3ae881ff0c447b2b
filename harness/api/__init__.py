"""The functions behind `import pcbench`. The command line is built on them too."""
