def models() -> None:
    """List the models that --model takes by name."""
    from linework.detection.card import WEIGHTS_FILE, read_card
    from linework.detection.catalogue import bundled_models

    for name, folder in bundled_models().items():
        card = read_card(folder)
        print(f"{name}  {card.summary} ({(folder / WEIGHTS_FILE).stat().st_size / 1e6:.1f} MB)")
        for dataset, figures in card.scores.items():
            print(f"    {dataset}: {figures}")
        print(f"    Suggested threshold: {card.threshold}")
        print(f"    {card.terms}")
