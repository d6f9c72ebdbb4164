"""Three small games with known best play: Tic-Tac-Toe, Connect Four and Leduc poker."""
