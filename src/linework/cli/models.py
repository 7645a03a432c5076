import click


@click.command()
def models() -> None:
    """List the models that --model takes by name."""
    from linework.detection.card import read_card, read_parts
    from linework.detection.catalogue import bundled_models

    for name, folder in bundled_models().items():
        card = read_card(folder)
        print(f"{name}  {card.summary}")
        if any(part.card.borrowed_sha256 for part in read_parts(folder)):
            print("    Needs the torch extra, and downloads pretrained weights on first use")
        for dataset, figures in card.scores.items():
            print(f"    {dataset}: {figures}")
        print(f"    Suggested threshold: {card.threshold}")
        print(f"    {card.terms}")
